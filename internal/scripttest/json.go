package scripttest

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// assertJSONSubset fails unless the JSON on stdout contains every value of the JSON in a file.
func assertJSONSubset(ts *testscript.TestScript, negated bool, args []string) {
	checkUsage(ts, negated || len(args) != 1, "jsonsubset FILE")
	var expected, actual any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &expected))
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &actual))
	ts.Check(checkSubset("stdout", expected, actual))
}

// checkSubset returns an error that names the first path at which actual lacks a value of expected.
// An object in actual may have additional fields, and an array additional elements at any index.
func checkSubset(path string, expected, actual any) error {
	switch expected := expected.(type) {
	case map[string]any:
		actualFields, _ := actual.(map[string]any)
		for name, value := range expected {
			if err := checkSubset(path+"."+name, value, actualFields[name]); err != nil {
				return err
			}
		}
	case []any:
		actualElements, isArray := actual.([]any)
		if !isArray || (len(expected) == 0 && len(actualElements) > 0) {
			return fmt.Errorf("%s is %v, expected %v", path, actual, expected)
		}
		matchCount := 0
		for _, element := range actualElements {
			if matchCount < len(expected) && checkSubset(path, expected[matchCount], element) == nil {
				matchCount++
			}
		}
		if matchCount < len(expected) {
			return fmt.Errorf("%s has no element that matches %v", path, expected[matchCount])
		}
	default:
		if expected != actual {
			return fmt.Errorf("%s is %v, expected %v", path, actual, expected)
		}
	}
	return nil
}

func assertJSON(ts *testscript.TestScript, negated bool, args []string) {
	checkUsage(ts, len(args) != 2, "json PATH REGEXP")
	expectedPattern, err := regexp.Compile("^(?s:" + args[1] + ")$")
	ts.Check(err)
	if actual := readJSONValue(ts, args[0]); expectedPattern.MatchString(actual) == negated {
		ts.Fatalf("%s is %q", args[0], actual)
	}
}

// readJSONValue returns, as text, the value at a dotted path in the JSON on stdout.
func readJSONValue(ts *testscript.TestScript, path string) string {
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &value))
	for segment := range strings.SplitSeq(path, ".") {
		child, ok := findJSONChild(value, segment)
		if !ok {
			ts.Fatalf("%s: no %q", path, segment)
		}
		value = child
	}
	return fmt.Sprint(value)
}

// findJSONChild returns the child of parent that segment selects. For an array, segment is
// an index, # for the length, or the name field of an element; the last match is returned.
func findJSONChild(parent any, segment string) (any, bool) {
	switch parent := parent.(type) {
	case map[string]any:
		child, ok := parent[segment]
		return child, ok
	case []any:
		for i, element := range slices.Backward(parent) {
			if fields, _ := element.(map[string]any); segment == strconv.Itoa(i) || fields["name"] == segment {
				return element, true
			}
		}
		return len(parent), segment == "#"
	}
	return nil, false
}
