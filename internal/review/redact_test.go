package review

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

// fillStrings sets every plain string in value to text. Named string types are ids and validated constants.
func fillStrings(value reflect.Value, text string) {
	switch {
	case !value.CanSet():
	case value.Type() == reflect.TypeFor[string]():
		value.SetString(text)
	case value.Kind() == reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		fillStrings(value.Index(0), text)
	case value.Kind() == reflect.Struct:
		for _, field := range value.Fields() {
			fillStrings(field, text)
		}
	}
}

func TestRedactCoversEveryTextField(t *testing.T) {
	var record Record
	fillStrings(reflect.ValueOf(&record).Elem(), "plaintext")
	// These contain only generated ids and hashes.
	record.Change, record.DescriptionHash, record.Follows, record.Inherits, record.Sample = "", "", nil, nil, nil
	record.Redact(func(string) string { return "redacted" })
	encoded, err := json.Marshal(record)
	if err != nil || strings.Contains(string(encoded), "plaintext") {
		t.Errorf("a field is not redacted: %s (error: %v)", encoded, err)
	}
}
