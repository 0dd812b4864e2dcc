package policies

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// Limits on a YAML file. The number of values is limited separately, since aliases can expand a small file.
const (
	maxYAMLBytes  = 1 << 20
	maxYAMLValues = 200_000
)

// Source maps the keys that a file sets, such as "patterns.rules[0].id", to their lines.
type Source struct {
	File  string
	Lines map[string]int
}

// Errorf returns a usage error that names the file and line of key.
func (s Source) Errorf(key, format string, args ...any) error {
	return newLineError(s.File, s.Lines[key], "%s: %s", key, fmt.Sprintf(format, args...))
}

// Validator is implemented by values that Decode validates after it has set them.
type Validator interface{ Validate() error }

// KeyError is returned by a struct's Validate to report the error at the line of Key.
type KeyError struct{ Key, Reason string }

func (e *KeyError) Error() string { return e.Key + ": " + e.Reason }

// Enum is a string type with a fixed set of values.
type Enum interface{ Values() []string }

func newLineError(file string, line int, format string, args ...any) error {
	return problem.Usagef("%s:%d: %s", file, max(line, 1), fmt.Sprintf(format, args...))
}

// Decode reads one YAML document over the defaults in target. An unknown or
// repeated key, a value of the wrong type and a failed Validator are errors that
// name the file and line.
func Decode[T any](name string, data []byte, target *T) (Source, error) {
	d := decoder{Source: Source{File: name, Lines: map[string]int{}}}
	if len(data) > maxYAMLBytes {
		return d.Source, newLineError(name, 1, "the file is larger than the limit of %d MiB", maxYAMLBytes>>20)
	}
	content, err := text.Decode(data)
	if err != nil {
		return d.Source, newLineError(name, 1, "%v", err)
	}
	yamlDecoder := yaml.NewDecoder(strings.NewReader(content))
	hasDocument := false
	for {
		var document yaml.Node
		err := yamlDecoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return d.Source, nil
		}
		if err != nil {
			return d.Source, newSyntaxError(name, content, err)
		}
		root := document.Content[0]
		if root.Tag == "!!null" {
			continue
		}
		if hasDocument {
			return d.Source, newLineError(name, root.Line, "a second YAML document starts here: only one is allowed")
		}
		if err := d.decodeValue(root, reflect.ValueOf(target).Elem(), ""); err != nil {
			return d.Source, err
		}
		hasDocument = true
	}
}

func newSyntaxError(name, content string, err error) error {
	line := 1
	cause := strings.TrimPrefix(err.Error(), "yaml: ")
	if match := regexp.MustCompile(`^line (\d+): (.*)`).FindStringSubmatch(cause); match != nil {
		line, _ = strconv.Atoi(match[1])
		cause = match[2]
	}
	lines := text.SplitLines(content)
	fenceIndex := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "```") })
	noBreakSpaceIndex := slices.IndexFunc(lines, func(line string) bool {
		return strings.Contains(line, ":\u00a0") || strings.HasPrefix(line, "\u00a0")
	})
	switch {
	case fenceIndex >= 0:
		line = fenceIndex + 1
		cause = "remove the Markdown fence (```)"
	case noBreakSpaceIndex >= 0:
		line = noBreakSpaceIndex + 1
		cause = "the line contains a no-break space (U+00A0): replace it with a space"
	case strings.Contains(cause, "cannot start any token"):
		cause += " (indent with spaces, not tabs, and quote a value that starts with @, ` or %)"
	case strings.Contains(cause, "unknown escape"):
		cause += " (put a regular expression in single quotes)"
	case strings.Contains(cause, "alphabetic or numeric"), strings.Contains(cause, "unknown anchor"):
		cause += " (quote a glob that starts with *)"
	}
	return newLineError(name, line, "not valid YAML: %s", cause)
}

type decoder struct {
	Source
	valueCount int
}

func (d *decoder) errorAt(line int, key, format string, args ...any) error {
	if key != "" {
		key += ": "
	}
	return newLineError(d.File, line, "%s%s", key, fmt.Sprintf(format, args...))
}

func (d *decoder) decodeValue(node *yaml.Node, v reflect.Value, key string) error {
	d.valueCount++
	if d.valueCount > maxYAMLValues {
		return d.errorAt(node.Line, "", "the file has more than the limit of %d values", maxYAMLValues)
	}
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node.Tag == "!!null" { // a key with no value keeps its default
		return nil
	}
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	var err error
	_, hasUnmarshaler := reflect.TypeAssert[yaml.Unmarshaler](v.Addr())
	switch {
	case hasUnmarshaler:
		if err := node.Decode(v.Addr().Interface()); err != nil {
			return d.errorAt(node.Line, key, "%v", err)
		}
	case v.Kind() == reflect.Struct:
		err = d.decodeStruct(node, v, key)
	case v.Kind() == reflect.Slice:
		err = d.decodeList(node, v, key)
	default:
		err = d.decodeScalar(node, v, key)
	}
	if err != nil {
		return err
	}
	return d.validateValue(node, v, key)
}

func (d *decoder) validateValue(node *yaml.Node, v reflect.Value, key string) error {
	if enum, ok := reflect.TypeAssert[Enum](v); ok && !slices.Contains(enum.Values(), v.String()) {
		return d.errorAt(node.Line, key, "%q is not one of %s", v.String(), strings.Join(enum.Values(), ", "))
	}
	validator, ok := reflect.TypeAssert[Validator](v.Addr())
	if !ok {
		return nil
	}
	err := validator.Validate()
	if keyErr, ok := errors.AsType[*KeyError](err); ok {
		key = joinKey(key, keyErr.Key)
		return d.errorAt(max(d.Lines[key], node.Line), key, "%s", keyErr.Reason)
	}
	if err != nil {
		return d.errorAt(node.Line, key, "%v", err)
	}
	return nil
}

func (d *decoder) decodeScalar(node *yaml.Node, v reflect.Value, key string) error {
	wouldTruncate := v.CanInt() && node.Tag == "!!float"
	if !wouldTruncate && node.Decode(v.Addr().Interface()) == nil {
		if _, isEnum := reflect.TypeAssert[Enum](v); isEnum && node.Tag == "!!bool" { // YAML also spells it True and TRUE
			v.SetString(strings.ToLower(v.String()))
		}
		return nil
	}
	expectedType := "text"
	switch {
	case v.CanInt():
		expectedType = "a whole number"
	case v.CanFloat():
		expectedType = "a number such as 1.5"
	case v.Kind() == reflect.Bool:
		expectedType = "true or false"
	}
	return d.errorAt(node.Line, key, "expected %s, found %s", expectedType, describeNode(node))
}

func (d *decoder) decodeList(node *yaml.Node, v reflect.Value, key string) error {
	if node.Kind != yaml.SequenceNode {
		return d.errorAt(node.Line, key, "expected a list such as [a, b], found %s", describeNode(node))
	}
	v.Set(reflect.MakeSlice(v.Type(), len(node.Content), len(node.Content)))
	for i, item := range node.Content {
		itemKey := fmt.Sprintf("%s[%d]", key, i)
		d.Lines[itemKey] = item.Line
		if item.Tag == "!!null" {
			return d.errorAt(item.Line, itemKey, "this entry is empty")
		}
		if err := d.decodeValue(item, v.Index(i), itemKey); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) decodeStruct(node *yaml.Node, v reflect.Value, key string) error {
	if node.Kind != yaml.MappingNode {
		return d.errorAt(node.Line, key, "expected keys with values, found %s", describeNode(node))
	}
	var names []string
	var fields []reflect.Value
	for k := range iterateKeys(v) {
		names = append(names, k.name)
		fields = append(fields, k.value)
	}
	for pair := range slices.Chunk(node.Content, 2) {
		name, line := pair[0].Value, pair[0].Line
		i := slices.Index(names, name)
		if i < 0 {
			return d.errorAt(line, key, "unknown key %q; the nearest known key is %q", name, FindNearestWord(name, names))
		}
		if firstLine, isDuplicate := d.Lines[joinKey(key, name)]; isDuplicate {
			return d.errorAt(line, key, "the key %q is already set on line %d", name, firstLine)
		}
		d.Lines[joinKey(key, name)] = line
		if err := d.decodeValue(pair[1], fields[i], joinKey(key, name)); err != nil {
			return err
		}
	}
	return nil
}

// FindNearestWord returns the element of candidates with the smallest edit distance to word.
func FindNearestWord(word string, candidates []string) string {
	word = strings.ToLower(text.Truncate(word, 100))
	return slices.MinFunc(candidates, func(a, b string) int {
		return levenshtein.ComputeDistance(word, a) - levenshtein.ComputeDistance(word, b)
	})
}

func joinKey(key, name string) string {
	if key == "" || strings.HasPrefix(name, "[") {
		return key + name
	}
	return key + "." + name
}

func describeNode(node *yaml.Node) string {
	switch node.Kind {
	case yaml.SequenceNode:
		return "a list"
	case yaml.MappingNode:
		return "keys with values"
	default:
		return strconv.Quote(text.Truncate(node.Value, 40))
	}
}
