// Package tools embeds the tool definitions, one YAML file for each tool.
// A definition is parsed on first use, so a hook pays only for the tools that it needs.
package tools

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

const extension = ".yml"

//go:embed *.yml
var embedded embed.FS

// definition is an embedded file and its lazily parsed Spec.
type definition struct {
	name   string
	source string
	spec   func() *Spec
}

// loadDefinitions reads the embedded files, sorted by name. It parses none of them.
var loadDefinitions = sync.OnceValue(func() []definition {
	entries, err := embedded.ReadDir(".")
	if err != nil {
		panic(err)
	}
	definitions := make([]definition, len(entries))
	for i, entry := range entries {
		data, err := embedded.ReadFile(entry.Name())
		if err != nil {
			panic(err)
		}
		name := strings.TrimSuffix(entry.Name(), extension)
		definitions[i] = definition{name: name, source: string(data), spec: sync.OnceValue(func() *Spec {
			spec, err := Parse(name, data)
			if err != nil {
				panic(err) // TestDefinitionsAreValid parses every embedded file
			}
			return spec
		})}
	}
	return definitions
})

// Parse decodes the definition of the tool name. An unknown key is an error.
func Parse(name string, data []byte) (*Spec, error) {
	spec := &Spec{Name: name}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	if err := decoder.Decode(spec); err != nil {
		return nil, fmt.Errorf("policies/tools/%s%s: %w", name, extension, err)
	}
	spec.Program = cmp.Or(spec.Program, name)
	spec.PipelineInstall = cmp.Or(spec.PipelineInstall, spec.Install)
	return spec, nil
}

// Lookup returns the definition of the tool name, or nil. The caller must not modify it.
func Lookup(name string) *Spec {
	for _, d := range loadDefinitions() {
		if d.name == name {
			return d.spec()
		}
	}
	return nil
}

// ListWithSection returns the definitions that have the top-level key section, such as "lint",
// sorted by name. It parses no other definition.
func ListWithSection(section string) []*Spec {
	var specs []*Spec
	for _, d := range loadDefinitions() {
		if _, ok := d.findValue(section); ok {
			specs = append(specs, d.spec())
		}
	}
	return specs
}

// ListForFiles is ListWithSection, restricted to the tools whose Spec.Files match one of paths.
// It omits built-in implementations, which select their own files, so that a hook does not parse their definitions.
func ListForFiles(section string, paths []string) []*Spec {
	var specs []*Spec
	for _, d := range loadDefinitions() {
		if value, ok := d.findValue(section); !ok || strings.Contains(value, "builtin: true") {
			continue
		}
		globs := d.scanList("files")
		if slices.ContainsFunc(paths, func(name string) bool { return len(globs) == 0 || MatchPathSuffix(globs, name) }) {
			specs = append(specs, d.spec())
		}
	}
	return specs
}

// MatchPathSuffix reports whether one of globs matches the last elements of filePath, as many as the glob has.
func MatchPathSuffix(globs []string, filePath string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		separator := len(filePath)
		for range strings.Count(glob, "/") + 1 {
			separator = strings.LastIndexByte(filePath[:max(separator, 0)], '/')
		}
		matched, _ := path.Match(glob, filePath[separator+1:]) // TestDefinitionsAreValid checks the syntax
		return matched
	})
}

// findValue returns the rest of the line that starts with the top-level key, without parsing YAML.
func (d definition) findValue(key string) (string, bool) {
	for line := range strings.Lines(d.source) {
		if rest, ok := strings.CutPrefix(line, key); ok && strings.HasPrefix(rest, ":") {
			return rest[1:], true
		}
	}
	return "", false
}

// scanList returns the list at key, which includes its indentation, without parsing YAML. The list must be on one line, in double quotes.
func (d definition) scanList(key string) []string {
	value, _ := d.findValue(key)
	var elements []string
	for i, field := range strings.Split(value, `"`) {
		if i%2 == 1 {
			elements = append(elements, field)
		}
	}
	return elements
}

// ListDetectable returns the definitions that sentinel init reports: those with an init or a lint section, by Init.Order, then by name.
func ListDetectable() []*Spec {
	specs := ListWithSection("init")
	slices.SortStableFunc(specs, func(a, b *Spec) int { return a.Init.Order - b.Init.Order })
	for _, spec := range ListWithSection("lint") {
		if spec.Init == nil {
			specs = append(specs, spec)
		}
	}
	return specs
}
