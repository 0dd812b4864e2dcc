package policies

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"reflect"
	"strings"
)

// policyKey is a struct field with its YAML name and doc tag.
type policyKey struct {
	name, doc string
	index     int // of the field in its struct
	value     reflect.Value
}

func iterateKeys(section reflect.Value) iter.Seq[policyKey] {
	return func(yield func(policyKey) bool) {
		for field, value := range section.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
			if name == "" || name == "-" {
				continue
			}
			if !yield(policyKey{name: name, doc: field.Tag.Get("doc"), index: field.Index[0], value: value}) {
				return
			}
		}
	}
}

// encodeLiteral encodes a scalar or a list as JSON, which is also valid in the policy file.
func encodeLiteral(v reflect.Value) json.RawMessage {
	value := v.Interface()
	if stringer, ok := value.(fmt.Stringer); ok {
		value = stringer.String()
	}
	_, isEnum := value.(Enum)
	switch {
	case v.Kind() == reflect.Slice && v.Len() == 0:
		return json.RawMessage("[]")
	case isEnum && (v.String() == "true" || v.String() == "false"):
		return json.RawMessage(v.String())
	}
	var output bytes.Buffer
	encoder := json.NewEncoder(&output)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(value) != nil { // only an infinite number has no JSON form
		return json.RawMessage(fmt.Sprintf(`"%v"`, value))
	}
	return bytes.TrimSpace(output.Bytes())
}

// Value is one key of a policy, such as "patterns.rules[0].id", with its value.
type Value struct {
	Key   string          `json:"key"`
	Value json.RawMessage `json:"value"`
}

// Values returns every key of the policy in declaration order. For a list entry, it omits the keys that are not set.
func (p *Policy) Values() []Value {
	var values []Value
	var appendValues func(name string, v reflect.Value, inList bool)
	appendValues = func(name string, v reflect.Value, inList bool) {
		if v.Kind() == reflect.Pointer && !v.IsNil() {
			v = v.Elem()
		}
		switch {
		case v.Kind() == reflect.Struct:
			for k := range iterateKeys(v) {
				appendValues(joinKey(name, k.name), k.value, inList)
			}
		case v.Kind() == reflect.Slice && v.Len() > 0 && v.Index(0).Kind() == reflect.Struct:
			for i := range v.Len() {
				appendValues(fmt.Sprintf("%s[%d]", name, i), v.Index(i), true)
			}
		case !inList || !v.IsZero() || p.Source.Lines[name] > 0:
			values = append(values, Value{name, encodeLiteral(v)})
		}
	}
	appendValues("", reflect.ValueOf(p), false)
	return values
}
