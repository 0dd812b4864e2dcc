package toolchain

import (
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// tomlTable is a decoded TOML table. Its values have the types that go-toml chooses.
type tomlTable = map[string]any

// ReplaceSections returns content, of the TOML or INI file name, with its sections replaced by those of source.
// It returns content unchanged if the sections are equal, or if either TOML text is invalid, which the tool reports.
func ReplaceSections(name, content, source string, sections []string) string {
	if path.Ext(name) != ".toml" {
		current, remainder := splitINISections(content, sections)
		replacement, _ := splitINISections(source, sections)
		if current == replacement {
			return content
		}
		return remainder + replacement
	}
	if extractSections(name, content, sections) == extractSections(name, source, sections) {
		return content
	}
	document, sourceDocument := tomlTable{}, tomlTable{}
	if toml.Unmarshal([]byte(content), &document) != nil || toml.Unmarshal([]byte(source), &sourceDocument) != nil {
		return content
	}
	for _, section := range sections {
		copyTOMLKey(document, sourceDocument, strings.Split(section, "."))
	}
	encoded, err := toml.Marshal(document)
	if err != nil {
		return content
	}
	return string(encoded)
}

// extractSections returns the sections of content, of the TOML or INI file name, or "" if it has none.
func extractSections(name, content string, sections []string) string {
	if path.Ext(name) != ".toml" {
		selected, _ := splitINISections(content, sections)
		return selected
	}
	var document tomlTable
	if toml.Unmarshal([]byte(content), &document) != nil {
		return ""
	}
	selected := tomlTable{}
	for _, section := range sections {
		copyTOMLKey(selected, document, strings.Split(section, "."))
	}
	encoded, _ := toml.Marshal(selected) // decoded values can be encoded
	return string(encoded)
}

// copyTOMLKey sets the key at keyPath in destination to its value in source, or deletes it if source has none.
func copyTOMLKey(destination, source tomlTable, keyPath []string) {
	key := keyPath[0]
	if len(keyPath) == 1 {
		delete(destination, key)
		if value, ok := source[key]; ok {
			destination[key] = value
		}
		return
	}
	sourceTable, _ := source[key].(tomlTable)
	table, exists := destination[key].(tomlTable)
	if !exists {
		table = tomlTable{}
	}
	copyTOMLKey(table, sourceTable, keyPath[1:])
	if len(table) > 0 {
		destination[key] = table
	}
}

// splitINISections separates the lines of sections from the others. The name "mypy" also selects [mypy-NAME] and [mypy:NAME].
func splitINISections(content string, sections []string) (selected, remainder string) {
	var selectedLines, otherLines strings.Builder
	destination := &otherLines
	for line := range strings.Lines(content) {
		if header, ok := strings.CutPrefix(line, "["); ok {
			destination = &otherLines
			if end := strings.IndexAny(header, "]-:"); end >= 0 && slices.Contains(sections, header[:end]) {
				destination = &selectedLines
			}
		}
		destination.WriteString(strings.TrimSuffix(line, "\n") + "\n")
	}
	return selectedLines.String(), otherLines.String()
}
