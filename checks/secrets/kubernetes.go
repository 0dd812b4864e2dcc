package secrets

import "strings"

const kubernetesRuleID = "kubernetes-secret-yaml"

func isYAMLFile(path string) bool { return hasAnySuffix(path, ".yaml", ".yml") }

// yamlField is one "key: value" line.
type yamlField struct {
	indent int
	key    string
	line   span
	value  span // without quotes and comment
}

// parseYAMLField parses line, which starts at offset.
func parseYAMLField(line string, offset int) yamlField {
	line = strings.TrimRight(line, " \r\n")
	content := strings.TrimLeft(line, " -")
	key, rest, _ := strings.Cut(content, ":")
	rest = strings.TrimLeft(rest, " \"'")
	value, _, _ := strings.Cut(rest, " #")
	start := offset + len(line) - len(rest)
	return yamlField{
		indent: len(line) - len(content), key: strings.Trim(key, `"'`),
		line: span{offset, offset + len(line)}, value: span{start, start + len(strings.TrimRight(value, " \"'"))},
	}
}

// findKubernetesSecrets returns the secret values under data and stringData in each object of kind Secret, in any
// order of the keys. The full match includes the kind, so that an allow directive there covers every value.
func findKubernetesSecrets(input finderInput) (matches []secretMatch) {
	if !strings.Contains(input.text, "Secret") {
		return nil
	}
	var fields []yamlField
	offset := 0
	for line := range strings.Lines(input.text) {
		if trimmed := strings.TrimSpace(line); trimmed != "" && trimmed[0] != '#' {
			field := parseYAMLField(line, offset)
			if strings.HasPrefix(line, "---") {
				field.indent = -1
			}
			fields = append(fields, field)
		}
		offset += len(line)
	}
	for i, kind := range fields {
		if kind.key == "kind" && kind.value.substring(input.text) == "Secret" {
			matches = append(matches, findDataSecrets(input.text, selectObjectFields(input.text, fields, i), kind)...)
		}
	}
	return matches
}

// selectObjectFields returns the fields of the mapping that contains fields[kindIndex].
func selectObjectFields(text string, fields []yamlField, kindIndex int) []yamlField {
	indent := fields[kindIndex].indent
	startsListItem := func(field yamlField) bool {
		return field.indent == indent && strings.Contains(text[field.line.start:field.line.start+indent], "-")
	}
	isMember := func(field yamlField) bool {
		return field.indent > indent || field.indent == indent && field.key != "kind"
	}
	start := kindIndex
	for start > 0 && !startsListItem(fields[start]) && isMember(fields[start-1]) {
		start--
	}
	end := kindIndex + 1
	for end < len(fields) && !startsListItem(fields[end]) && isMember(fields[end]) {
		end++
	}
	return fields[start:end]
}

func findDataSecrets(text string, fields []yamlField, kind yamlField) (matches []secretMatch) {
	const publicKeys = " user username login host hostname port name database url email region bucket namespace id crt cert type "
	var section yamlField
	for _, field := range fields {
		if field.indent == kind.indent {
			section = field
			continue
		}
		words := splitWords(field.key)
		if section.key != "data" && section.key != "stringData" || len(words) == 0 || isListed(words[len(words)-1], publicKeys) {
			continue
		}
		value := field.value.substring(text)
		if grade := gradePassword(value); grade != notSecret && !strings.Contains(value, " ") {
			fullMatch := span{min(kind.line.start, section.line.start), max(kind.line.end, field.line.end)}
			matches = append(matches, newMatch(text, fullMatch, field.value, grade))
		}
	}
	return matches
}

// hasSecretYAMLValue reports whether an indented field in text has a value that would be a secret in a Secret.
func hasSecretYAMLValue(text string) bool {
	for line := range strings.Lines(text) {
		field := parseYAMLField(line, 0)
		if field.indent > 0 && gradePassword(field.value.substring(line)) != notSecret {
			return true
		}
	}
	return false
}
