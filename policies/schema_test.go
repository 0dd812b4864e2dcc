package policies

import (
	"bytes"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
)

const updateCommand = "UPDATE=1 go test ./policies"

// assertFileIsCurrent compares a committed file with its expected generated content, or rewrites it if UPDATE is set.
func assertFileIsCurrent(t *testing.T, file string, expected []byte) {
	t.Helper()
	if os.Getenv("UPDATE") != "" {
		if err := os.WriteFile(file, expected, 0o666); err != nil {
			t.Fatal(err)
		}
	} else if actual, err := os.ReadFile(file); err != nil || !bytes.Equal(actual, expected) {
		t.Errorf("%s is stale; run: %s", file, updateCommand)
	}
}

func TestCommittedSchemaIsCurrent(t *testing.T) {
	data, err := Schema()
	if err != nil {
		t.Fatal(err)
	}
	assertFileIsCurrent(t, "policy.schema.json", data)
}

// visitKeys calls visit for every key of section. A key of a list entry is named as in "rules[].id".
func visitKeys(prefix string, section reflect.Value, visit func(policyKey)) {
	for k := range iterateKeys(section) {
		k.name = joinKey(prefix, k.name)
		visit(k)
		valueType := k.value.Type()
		switch {
		case valueType.Kind() == reflect.Struct:
			visitKeys(k.name, k.value, visit)
		case valueType.Kind() == reflect.Slice && valueType.Elem().Kind() == reflect.Struct:
			visitKeys(k.name+"[]", reflect.Zero(valueType.Elem()), visit)
		}
	}
}

func formatTypeName(valueType reflect.Type) string {
	if valueType.Kind() == reflect.Pointer {
		valueType = valueType.Elem()
	}
	zero := reflect.Zero(valueType)
	if enum, ok := reflect.TypeAssert[Enum](zero); ok {
		return "`" + strings.Join(enum.Values(), "`, `") + "`"
	}
	switch zero.Interface().(type) {
	case Duration, Size, Glob, Percent:
		return strings.ToLower(valueType.Name())
	}
	switch {
	case valueType.Kind() == reflect.Slice:
		return "list of " + formatTypeName(valueType.Elem())
	case valueType.Kind() == reflect.Struct:
		return "keys"
	case valueType.Kind() == reflect.Bool:
		return "`true`, `false`"
	case zero.CanInt(), zero.CanFloat():
		return "number"
	}
	return "text"
}

func TestKeyReferenceIsCurrent(t *testing.T) {
	const pagePath, marker = "../docs/policy.md", "<!-- The rest is generated from the policy's types: " + updateCommand + " -->\n"
	const tableHeader = "\n| Key | Takes | Default | Meaning |\n|---|---|---|---|\n"
	var topLevelRows, sections strings.Builder
	escape := strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`).Replace
	visitKeys("", reflect.ValueOf(*Default()), func(k policyKey) {
		if k.doc == "" {
			t.Errorf("%s has no doc tag", k.name)
		}
		_, name, isNested := strings.Cut(k.name, ".")
		table := &sections
		defaultText := ""
		typeText := formatTypeName(k.value.Type())
		switch {
		case !isNested && strings.HasSuffix(typeText, "keys"):
			description := escape(k.doc)
			if typeText != "keys" {
				description += " It is a list."
			}
			fmt.Fprintf(table, "\n### %s\n\n%s\n%s", k.name, description, tableHeader)
			return
		case !isNested:
			table = &topLevelRows
			name = k.name
		}
		if k.value.Kind() != reflect.Struct && (!k.value.IsZero() || k.value.Kind() == reflect.Bool) {
			defaultText = "`" + strings.NewReplacer(`"`, "", ",", ", ").Replace(string(encodeLiteral(k.value))) + "`"
		}
		fmt.Fprintf(table, "| `%s` | %s | %s | %s |\n", name, formatTypeName(k.value.Type()), defaultText, escape(k.doc))
	})
	source, err := os.ReadFile(pagePath)
	prose, _, hasMarker := strings.Cut(string(source), marker)
	if err != nil || !hasMarker {
		t.Fatalf("%s lacks the line %s: %v", pagePath, marker, err)
	}
	assertFileIsCurrent(t, pagePath, []byte(prose+marker+tableHeader+topLevelRows.String()+sections.String()))
}

// newSchemaValidator returns a function that validates a policy against Schema with a JSON Schema library.
func newSchemaValidator(t *testing.T) func(policy string) error {
	t.Helper()
	requireNoError := func(err error) {
		if err != nil {
			t.Helper()
			t.Fatal(err)
		}
	}
	data, err := Schema()
	requireNoError(err)
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	requireNoError(err)
	compiler := jsonschema.NewCompiler()
	requireNoError(compiler.AddResource("policy.schema.json", document))
	compiled, err := compiler.Compile("policy.schema.json")
	requireNoError(err)
	return func(policy string) error {
		var value any
		requireNoError(yaml.Unmarshal([]byte(policy), &value))
		return compiled.Validate(value)
	}
}

func TestSchemaAndParseAgreeOnWholePolicies(t *testing.T) {
	validate := newSchemaValidator(t)
	for policy, isValid := range map[string]bool{
		"": true,
		"min_version: 0.1\nreview: {required: false, exempt: [wip/**]}\napproval: {hasty: {within: 1m30s}}": true,
		"patterns: {rules: [{id: a, text: b}], builtin: {long-sleep: {enabled: false}}}":                    true,
		"paths: {max_size: 1.5 MiB}\ndependencies: {banned: [{name: left-pad}]}":                            true,

		"coverge: {}":                        false,
		"patterns: {rules: [{text: b}]}":     false,
		"patterns: {rules: [{id: a}]}":       false,
		"approval: {count: 0}":               false,
		"approval: {groups: [{name: a}]}":    false,
		"dependencies: {banned: [{}]}":       false,
		"paths: {max_size: 500}":             false,
		"protected: ['']":                    false,
		"review: {reviewers: [{title: me}]}": false,
	} {
		_, parseErr := Parse("policy.yml", []byte(policy))
		if schemaErr := validate(policy); (parseErr == nil) != isValid || (schemaErr == nil) != isValid {
			t.Errorf("%q: Parse returned %v, and the schema %v", policy, parseErr, schemaErr)
		}
	}
}

// The schema must accept every value that Parse accepts, and reject every value of the wrong type or range.
func TestSchemaAndParseAgreeOnEveryKey(t *testing.T) {
	validate := newSchemaValidator(t)
	typeErrorPattern := regexp.MustCompile(`expected (a list|keys|text|a whole|a number|true or|a duration|a size)|` +
		`is not one of|unknown key|negative|from 0 to 100|entry is empty`)
	visitKeys("", reflect.ValueOf(*Default()), func(k policyKey) {
		values := []string{"~", "true", "false", "0", "2", "-1", "101", "1.5", "word", "5m", "5MB",
			"[]", "[word]", "[push]", "[~]", "[[a]]", "{}", "{word: 1}"}
		if k.value.Kind() != reflect.Struct && !k.value.IsZero() {
			values = append(values, string(encodeLiteral(k.value)))
		}
		for _, policy := range values {
			names := strings.Split(k.name, ".")
			for i := range names {
				name, isList := strings.CutSuffix(names[len(names)-1-i], "[]")
				if isList {
					policy = "[" + policy + "]"
				}
				policy = "{" + name + ": " + policy + "}"
			}
			_, parseErr := Parse("policy.yml", []byte(policy))
			schemaErr := validate(policy)
			if (parseErr == nil && schemaErr != nil) || (parseErr != nil && schemaErr == nil && typeErrorPattern.MatchString(parseErr.Error())) {
				t.Errorf("%s: Parse returned %v, and the schema %v", policy, parseErr, schemaErr)
			}
		}
	})
}

func TestSizeAndDurationFormatting(t *testing.T) {
	for source, expected := range map[string]string{"0": "0B", "12 b": "12B", "500k": "500KB", "1.5MiB": "1.5MB", "2048 MB": "2GB"} {
		if p, err := Parse("policy.yml", []byte("paths: {max_size: "+source+"}")); err != nil || p.Paths.MaxSize.String() != expected {
			t.Errorf("%s: got %v, %v", source, p, err)
		}
	}
	for source, expected := range map[string]string{"10s": "10s", "600s": "10m", "60m": "1h", "90m": "1h30m", "3601s": "1h0m1s"} {
		if p, err := Parse("policy.yml", []byte("lint: {timeout: "+source+"}")); err != nil || p.Lint.Timeout.String() != expected {
			t.Errorf("%s: got %v, %v", source, p, err)
		}
	}
}
