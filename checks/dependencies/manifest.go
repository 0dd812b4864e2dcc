package dependencies

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/text"
)

const packageJSON = "package.json"

// declaredDependency is one library that a manifest declares.
type declaredDependency struct {
	manifest string
	line     int
	// name is the import name. source differs from it for a replace directive or an npm alias.
	name, source string
	// version is a Go module version or an npm version specifier.
	version string
	// replaceDirectory is the unresolved path of a directory replacement. If it is set, source equals name.
	replaceDirectory  string
	isIndirect, isDev bool
}

func (d declaredDependency) isNPM() bool { return path.Base(d.manifest) == packageJSON }

func (d declaredDependency) String() string {
	description := strings.TrimSpace(d.source + " " + d.version + d.replaceDirectory)
	if d.source != d.name {
		description += " (in place of " + d.name + ")"
	}
	return description
}

func isManifest(name string) bool {
	return slices.Contains([]string{"go.mod", "go.work", packageJSON}, path.Base(name))
}

func readText(files git.Files, name string) (string, error) {
	data, err := files.Read(name)
	if err != nil {
		return "", err
	}
	return text.Decode(data)
}

func parseManifest(name, content string) ([]declaredDependency, error) {
	switch path.Base(name) {
	case packageJSON:
		return parsePackageJSON(name, content)
	case "go.work":
		file, err := modfile.ParseWork(name, []byte(content), nil)
		if err != nil {
			return nil, err
		}
		return listGoDependencies(name, nil, file.Replace), nil
	}
	file, err := modfile.Parse(name, []byte(content), nil)
	if err != nil {
		return nil, err
	}
	return listGoDependencies(name, file.Require, file.Replace), nil
}

func listGoDependencies(manifest string, requires []*modfile.Require, replaces []*modfile.Replace) []declaredDependency {
	replaceByModule := map[module.Version]*modfile.Replace{}
	for _, replace := range replaces {
		replaceByModule[replace.Old] = replace
	}
	applyReplace := func(dependency declaredDependency, replace *modfile.Replace) declaredDependency {
		dependency.line = replace.Syntax.Start.Line
		if replace.New.Version == "" {
			dependency.version = ""
			dependency.replaceDirectory = replace.New.Path
		} else {
			dependency.source = replace.New.Path
			dependency.version = replace.New.Version
		}
		return dependency
	}
	var dependencies []declaredDependency
	isRequired := map[string]bool{}
	for _, require := range requires {
		dependency := declaredDependency{
			manifest: manifest, line: require.Syntax.Start.Line,
			name: require.Mod.Path, source: require.Mod.Path, version: require.Mod.Version, isIndirect: require.Indirect,
		}
		if replace := cmp.Or(replaceByModule[require.Mod], replaceByModule[module.Version{Path: require.Mod.Path}]); replace != nil {
			dependency = applyReplace(dependency, replace)
		}
		dependencies = append(dependencies, dependency)
		isRequired[dependency.name] = true
	}
	for _, replace := range replaces { // a replace directive can also apply to a transitive requirement
		if !isRequired[replace.Old.Path] {
			dependency := declaredDependency{manifest: manifest, name: replace.New.Path, source: replace.New.Path, isIndirect: true}
			dependencies = append(dependencies, applyReplace(dependency, replace))
		}
	}
	return dependencies
}

// parsePackageJSON decodes content token by token, to record the line number of each dependency.
func parsePackageJSON(manifest, content string) ([]declaredDependency, error) {
	line := 1
	countedOffset := 0
	advanceToOffset := func(offset int64) int {
		line += strings.Count(content[countedOffset:offset], "\n")
		countedOffset = int(offset)
		return line
	}
	var document map[string]json.RawMessage
	if err := json.Unmarshal([]byte(content), &document); err != nil {
		if syntaxErr, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, fmt.Errorf("%s:%d: not valid JSON: %w", manifest, advanceToOffset(max(syntaxErr.Offset-1, 0)), err)
		}
		return nil, fmt.Errorf("%s:1: expected a JSON object", manifest)
	}
	var dependencies []declaredDependency
	decoder := json.NewDecoder(strings.NewReader(content))
	err := forEachMember(decoder, func(section string) error {
		if !slices.Contains(npmSections, section) || !strings.HasPrefix(string(document[section]), "{") {
			return decoder.Decode(new(json.RawMessage))
		}
		return forEachMember(decoder, func(name string) error {
			dependency := declaredDependency{
				manifest: manifest, line: advanceToOffset(decoder.InputOffset()),
				name: name, source: name, isDev: section == "devDependencies",
			}
			if decoder.Decode(&dependency.version) != nil {
				return fmt.Errorf("%s:%d: the version of %s is not text", manifest, dependency.line, name)
			}
			dependency.source, dependency.version = resolveAlias(name, dependency.version)
			dependencies = append(dependencies, dependency)
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	return dependencies, nil
}

var npmSections = []string{"dependencies", "optionalDependencies", "peerDependencies", "devDependencies"}

// resolveAlias splits an alias spec such as "npm:@scope/real@^1". For any other spec, it returns name and
// spec.
func resolveAlias(name, spec string) (source, version string) {
	alias, ok := strings.CutPrefix(spec, "npm:")
	if separatorIndex := strings.LastIndex(alias, "@"); ok && separatorIndex > 0 {
		return alias[:separatorIndex], alias[separatorIndex+1:]
	}
	if ok && strings.IndexAny(alias, "^~*<>=") != 0 {
		return alias, ""
	}
	return name, alias
}

// forEachMember calls visit for each key of the next JSON object in decoder. visit must consume the value.
func forEachMember(decoder *json.Decoder, visit func(key string) error) error {
	if _, err := decoder.Token(); err != nil {
		return err
	}
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return err
		}
		if err := visit(fmt.Sprint(key)); err != nil {
			return err
		}
	}
	_, err := decoder.Token()
	return err
}
