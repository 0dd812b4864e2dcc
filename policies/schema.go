package policies

import (
	"encoding/json"
	"reflect"
)

// jsonSchema is the subset of JSON Schema draft 7 that the policy needs.
type jsonSchema struct {
	Dialect              string                 `json:"$schema,omitempty"`
	Title                string                 `json:"title,omitempty"`
	Description          string                 `json:"description,omitempty"`
	Type                 []string               `json:"type,omitempty"`
	Enum                 []json.RawMessage      `json:"enum,omitempty"`
	Default              json.RawMessage        `json:"default,omitempty"`
	Minimum              *int                   `json:"minimum,omitempty"`
	Maximum              *int                   `json:"maximum,omitempty"`
	MinLength            int                    `json:"minLength,omitempty"`
	Pattern              string                 `json:"pattern,omitempty"`
	Items                *jsonSchema            `json:"items,omitempty"`
	Properties           map[string]*jsonSchema `json:"properties,omitempty"`
	AdditionalProperties *bool                  `json:"additionalProperties,omitempty"`
	Required             []string               `json:"required,omitempty"`
	AnyOf                []*jsonSchema          `json:"anyOf,omitempty"`
}

// Schema returns the JSON Schema of the policy file. It accepts every policy that Parse accepts.
// Only Parse checks what a schema cannot express, such as the syntax of a glob.
func Schema() ([]byte, error) {
	root := buildKeySchema(reflect.ValueOf(*Default()))
	root.Dialect = "http://json-schema.org/draft-07/schema#"
	root.Title = "Sentinel policy (" + File + ")"
	data, err := json.MarshalIndent(root, "", "  ")
	if err != nil {
		return nil, err
	}
	return append(data, '\n'), nil
}

// buildKeySchema returns the schema of a key with the default v. It allows null, which keeps the default.
func buildKeySchema(v reflect.Value) *jsonSchema {
	s := buildValueSchema(v)
	if s.Enum != nil {
		s.Enum = append(s.Enum, json.RawMessage("null"))
	} else {
		s.Type = append(s.Type, "null")
	}
	if v.Kind() != reflect.Struct && !v.IsZero() {
		s.Default = encodeLiteral(v)
	}
	return s
}

func buildValueSchema(v reflect.Value) *jsonSchema {
	if v.Kind() == reflect.Pointer {
		v = reflect.Zero(v.Type().Elem())
	}
	s := &jsonSchema{}
	enum, isEnum := reflect.TypeAssert[Enum](v)
	switch {
	case isEnum:
		for _, value := range enum.Values() {
			s.Enum = append(s.Enum, encodeLiteral(reflect.ValueOf(value)))
			if value == "true" || value == "false" {
				s.Enum = append(s.Enum, json.RawMessage(value))
			}
		}
	case v.Kind() == reflect.Struct:
		s.Type = []string{"object"}
		s.Properties = map[string]*jsonSchema{}
		s.AdditionalProperties = new(false)
		for k := range iterateKeys(v) {
			s.Properties[k.name] = buildKeySchema(k.value)
			s.Properties[k.name].Description = k.doc
		}
	case v.Kind() == reflect.Slice:
		s.Type = []string{"array"}
		s.Items = buildValueSchema(reflect.Zero(v.Type().Elem()))
	case v.Kind() == reflect.Bool:
		s.Type = []string{"boolean"}
	case v.CanInt():
		s.Type = []string{"integer"}
	case v.CanFloat():
		s.Type = []string{"number"}
	default: // Parse also accepts an unquoted number or boolean as a string
		s.Type = []string{"string", "number", "boolean"}
	}
	s.addTypeConstraints(v)
	return s
}

// addTypeConstraints adds the constraints that the Validate or UnmarshalYAML method of the type of v enforces.
func (s *jsonSchema) addTypeConstraints(v reflect.Value) {
	switch v.Interface().(type) {
	case Count, Cost:
		s.Minimum = new(0)
	case Percent:
		s.Minimum = new(0)
		s.Maximum = new(100)
	case Duration:
		s.Type = []string{"string", "integer"}
		s.Pattern = `^\+?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$`
		s.Minimum = new(0)
		s.Maximum = new(0) // every other number needs a unit
	case Size:
		s.Type = []string{"string", "integer"}
		s.Pattern = sizePattern
		s.Minimum = new(0)
		s.Maximum = new(0)
	case Glob:
		s.MinLength = 1
	case Approval:
		s.Properties["count"].Minimum = new(1)
	case Group:
		s.Required = []string{"name", "members"}
	case Command:
		s.Required = []string{"name", "run"}
	case Suite:
		s.Required = []string{"run", "report"}
	case Ban:
		s.Required = []string{"name"}
	case Rule:
		s.Required = []string{"id"}
		s.AnyOf = []*jsonSchema{{Required: []string{"regex"}}, {Required: []string{"text"}}}
	}
}
