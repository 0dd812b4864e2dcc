package dependencies

import (
	"path"
	"slices"
	"strings"

	"github.com/google/licensecheck"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// isLicenseFile matches names such as LICENSE, COPYING.txt, LICENSE-MIT and MIT-LICENSE.md. It excludes source
// files such as license.go, and the licence of a single file, a logo or the documentation.
func isLicenseFile(name string) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(c rune) bool { return strings.ContainsRune(".-_", c) })
	hasWord := func(candidates ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(candidates, word) })
	}
	return hasWord("license", "licence", "copying", "unlicense") && !hasWord("logo", "docs") && name[0] != '.' &&
		!slices.Contains([]string{".license", ".go", ".sh", ".py", ".js", ".json", ".yml", ".yaml", ".toml", ".csv", ".tmpl"}, path.Ext(name))
}

// identifyLicense identifies the licence files among fileNames, the top directory of a module. The ids are
// joined with AND, because a choice between licences is stated only in prose.
func (r *licenseResolver) identifyLicense(fileNames []string, readFile func(string) ([]byte, error)) (licenseInfo, error) {
	const minCoveragePercent = 75 // the share of a file's words that must match known licences
	var ids []string
	for _, name := range slices.DeleteFunc(fileNames, func(name string) bool { return !isLicenseFile(name) }) {
		data, err := readFile(name)
		if err != nil {
			return licenseInfo{}, err
		}
		key := cache.NewKey("licence text", string(data))
		coverage, isCached := cache.Get[licensecheck.Coverage](r.in.Cache, key)
		if !isCached {
			content, _ := text.Decode(data) // undecodable content matches no licence
			coverage, err = scanLicenseText(content)
			if err != nil {
				return licenseInfo{}, err
			}
			cache.Put(r.in.Cache, key, coverage)
		}
		if coverage.Percent < minCoveragePercent {
			return licenseInfo{UnknownReason: "its " + name + " is not the text of a known licence"}, nil
		}
		for _, match := range coverage.Match {
			ids = append(ids, match.ID)
		}
	}
	slices.Sort(ids)
	if len(ids) == 0 {
		return licenseInfo{UnknownReason: "it has no licence file"}, nil
	}
	return licenseInfo{Expression: strings.Join(slices.Compact(ids), " AND ")}, nil
}
