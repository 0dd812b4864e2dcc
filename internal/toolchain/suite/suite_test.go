package suite

import "testing"

func TestCommandsThatSkipTestsAfterAFailure(t *testing.T) {
	tests := []struct {
		command, output string
		expected        bool
	}{
		{command: "c8 mocha --bail", expected: true},
		{command: "mocha -b", expected: true},
		{command: `{"bail": true}`, expected: true},
		{command: "ava --fail-fast", expected: true},
		{command: "go test -failfast ./...", expected: true},
		{command: "npm test && node more.js", expected: true},
		{command: "jest&&tsd", expected: true},
		{command: "npm test", output: "> m@1.0.0 test\n> npm run test:unit && npm run test:types\n", expected: true},
		{command: "jest --bail=0"},
		{command: "bail: false"},
		{command: "cd test && tsc -b && jest"},
		{command: "npm ci && npm test"},
		{command: "jest; c8 report"},
	}
	for _, test := range tests {
		if actual := isFailFast(test.command) || hasConditionalSteps(test.command, test.output); actual != test.expected {
			t.Errorf("%q: result is %t, expected %t", test.command, actual, test.expected)
		}
	}
}
