package dependencies

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
)

// npmRelease is the metadata of one package version, from its package.json, a lock file or a registry.
type npmRelease struct {
	Name, Version     string
	License, Licenses licenseExpression
}

func (r npmRelease) toLicenseInfo() licenseInfo {
	if expression := cmp.Or(r.License, r.Licenses); expression != "" {
		return licenseInfo{Expression: string(expression)}
	}
	return licenseInfo{UnknownReason: "it declares none"}
}

// licenseExpression is an SPDX expression. Legacy packages declare an object, or a list of alternatives.
type licenseExpression string

// UnmarshalJSON implements json.Unmarshaler. An unsupported JSON type yields an empty expression.
func (e *licenseExpression) UnmarshalJSON(data []byte) error {
	var expression string
	var object struct{ Type string }
	var choices []licenseExpression
	switch {
	case json.Unmarshal(data, &expression) == nil:
	case json.Unmarshal(data, &object) == nil:
		expression = object.Type
	case json.Unmarshal(data, &choices) == nil:
		for _, choice := range choices {
			expression += " OR " + string(choice)
		}
		expression = strings.TrimPrefix(expression, " OR ")
	}
	*e = licenseExpression(strings.TrimSpace(expression))
	return nil
}

// resolveNPMLicense tries the lock file, then node_modules, then the registry.
func (r *licenseResolver) resolveNPMLicense(ctx context.Context, files git.Files, dependency declaredDependency) (licenseInfo, error) {
	protocol, target, _ := strings.Cut(dependency.version, ":")
	if protocol == "workspace" {
		return licenseInfo{isFirstParty: true}, nil
	}
	if slices.Contains([]string{"file", "link", "portal"}, protocol) || strings.HasPrefix(dependency.version, ".") {
		entry, err := files.FindEntry(path.Join(path.Dir(dependency.manifest), cmp.Or(target, dependency.version), packageJSON))
		if err != nil {
			return licenseInfo{}, err
		}
		if entry.ID != "" {
			return licenseInfo{isFirstParty: true}, nil
		}
	}
	locked, err := r.lockFiles.findRelease(r.in.Repo, files, dependency)
	if err != nil {
		return licenseInfo{}, err
	}
	if locked.License != "" {
		return locked.toLicenseInfo(), nil
	}
	isMember, err := isNPMWorkspaceMember(files, dependency)
	if err != nil {
		return licenseInfo{}, err
	}
	if isMember {
		return licenseInfo{isFirstParty: true}, nil
	}
	if protocol == "catalog" {
		dependency.version, err = resolveCatalogVersion(files, dependency)
		if err != nil {
			return licenseInfo{}, err
		}
		dependency.source, dependency.version = resolveAlias(dependency.source, dependency.version)
	}
	// For a URL, path or archive, npm would fetch the package from that location and may run its scripts.
	isLocation := strings.ContainsAny(dependency.version, `:/\`) ||
		strings.HasPrefix(dependency.version, ".") || strings.HasSuffix(dependency.version, ".tgz")
	if isLocation || !isPackageName(dependency.source) {
		return licenseInfo{UnknownReason: "it does not come from the registry"}, nil
	}
	dependency.version = cmp.Or(locked.Version, dependency.version, "latest")
	if installed, ok := r.findInstalledRelease(dependency); ok {
		return installed.toLicenseInfo(), nil
	}
	return r.queryRegistry(ctx, dependency)
}

func isPackageName(name string) bool {
	unscoped := name
	if scope, rest, isScoped := strings.Cut(name, "/"); isScoped && strings.HasPrefix(scope, "@") {
		unscoped = scope[1:] + rest
	}
	return unscoped != "" && !strings.ContainsAny(unscoped[:1], ".-") && !strings.ContainsFunc(unscoped, func(c rune) bool {
		return (c|0x20 < 'a' || c|0x20 > 'z') && !strings.ContainsRune("0123456789-._", c)
	})
}

// findInstalledRelease returns the release in the nearest node_modules, if its name and version equal those of
// dependency.
func (r *licenseResolver) findInstalledRelease(dependency declaredDependency) (release npmRelease, ok bool) {
	for dir := range iterateParents(dependency.manifest) {
		data, err := os.ReadFile(filepath.Join(r.in.Repo.WorkTree, dir, "node_modules", dependency.name, packageJSON))
		if content, _ := text.Decode(data); err == nil && r.in.Repo.WorkTree != "" {
			isValid := json.Unmarshal([]byte(content), &release) == nil
			return release, isValid && release.Name == dependency.source && release.Version == strings.TrimLeft(dependency.version, "^~=")
		}
	}
	return release, false
}

// queryRegistry runs npm view, and returns the licence of the newest version in the range of dependency.
func (r *licenseResolver) queryRegistry(ctx context.Context, dependency declaredDependency) (licenseInfo, error) {
	spec := dependency.source + "@" + dependency.version
	key := cache.NewKey("npm licence", r.in.Repo.CommonDir, spec)
	if cached, ok := cache.Get[licenseInfo](r.in.Cache, key); ok {
		return cached, nil
	}
	npm := toolchain.FindProgram("npm")
	if npm == "" {
		return licenseInfo{}, problem.Blockedf("cannot read the licence of %s: no lock file gives it, and npm is not installed", dependency).
			WithNextStep("install npm")
	}
	var stdout, stderr strings.Builder
	exitCode, err := proc.Tool{
		BaseEnv: snapshot.NewCredentialFilter(r.in.Policy).Environ(), // the change's .npmrc can send any variable to any host
		Path:    npm, Dir: r.in.Repo.WorkTree, Stdout: &stdout, Stderr: &stderr, Timeout: lookupTimeout,
		Args: []string{"view", "--json", "--no-update-notifier", "--fetch-retries=0", "--", spec, "name", "version", "license", "licenses"},
	}.Run(ctx)
	if err != nil {
		return licenseInfo{}, fmt.Errorf("npm view %s: %w", spec, err)
	}
	response := strings.TrimSpace(stdout.String())
	if !strings.HasPrefix(response, "[") { // npm prints an array only if several versions match
		response = "[" + response + "]"
	}
	var releases []npmRelease
	if json.Unmarshal([]byte(response), &releases) != nil || exitCode != 0 || len(releases) == 0 {
		errorLine, _, _ := strings.Cut(strings.TrimSpace(stderr.String()), "\n")
		cause := cmp.Or(errorLine, "the registry has no such version")
		return licenseInfo{}, problem.Blockedf("cannot read the licence of %s: %s", dependency, cause).
			WithNextStep("npm view " + text.QuoteShellWord(spec) + " license")
	}
	newest := slices.MaxFunc(releases, func(a, b npmRelease) int { return semver.Compare("v"+a.Version, "v"+b.Version) })
	if newest.Version == dependency.version { // only an exact version is immutable
		cache.Put(r.in.Cache, key, newest.toLicenseInfo())
	}
	return newest.toLicenseInfo(), nil
}
