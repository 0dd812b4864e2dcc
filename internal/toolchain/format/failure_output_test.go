package format

import (
	"slices"
	"testing"
)

func TestExtractFailureOutputs(t *testing.T) {
	for _, testCase := range []struct {
		output              string
		testNames, expected []string
	}{
		{
			"not ok 1 - adds\n  error: 1 != 2\nok 2 - also adds\nnot ok 3 - negates\n  TypeError\n1..3\n",
			[]string{"a.js > adds", "negates", ""},
			[]string{"not ok 1 - adds\n  error: 1 != 2\n", "not ok 3 - negates\n  TypeError\n", ""},
		},
		{
			"___ test_a ___\nE assert 1 == 2\n===== summary =====\nFAILED a.py::test_a\n",
			[]string{"a.py::test_a"},
			[]string{"___ test_a ___\nE assert 1 == 2\n"},
		},
		{
			"  1) adds\n  ✔ reports an error\n\n  1) lib\n       adds:\n     AssertionError\n",
			[]string{"lib > adds"},
			[]string{"       adds:\n     AssertionError\n"},
		},
	} {
		if actual := ExtractFailureOutputs(testCase.output, testCase.testNames); !slices.Equal(actual, testCase.expected) {
			t.Errorf("ExtractFailureOutputs(%q) = %q, expected %q", testCase.output, actual, testCase.expected)
		}
	}
}
