package suite

import (
	"strings"
	"testing"

	"github.com/sentinel-gate/sentinel/policies/tools"
)

func TestFindInvocations(t *testing.T) {
	tests := []struct {
		tool, expected string
		scripts        packageScripts
	}{
		{"jest", "jest", packageScripts{"test": "jest --coverage --watch --bail"}},
		{"jest", "NODE_ENV=test jest src", packageScripts{"test": "cross-env NODE_ENV=test jest src"}},
		{"jest", "node --experimental-vm-modules node_modules/jest/bin/jest.js",
			packageScripts{"test": "node --experimental-vm-modules node_modules/jest/bin/jest.js"}},
		{"jest", "", packageScripts{"test": "rm -rf jest && vitest"}},
		{"jest", "", packageScripts{"test": "pnpm -r test"}},
		{"jest", "", packageScripts{"test": "npm test"}},
		{"jest", "jest unit|jest e2e", packageScripts{"test": "run-s a b", "a": "jest unit", "b": "jest e2e"}},
		{"vitest", "vitest run", packageScripts{"test": "pnpm lint && vitest run --coverage", "lint": "eslint ."}},
		{"mocha", "tsc -b && mocha --check-leaks 'a  b'",
			packageScripts{"pretest": "npm run build", "build": "tsc -b", "test": "nyc -r text mocha -R dot --check-leaks 'a  b'"}},
		{"mocha", "A=1 mocha -r x test", packageScripts{"test": "A=1 npm run unit -- test", "unit": "mocha -r x"}},
		{"node-test", "node --import tsx --test a.ts", packageScripts{"test": "c8 node --import tsx --test-reporter=dot --test a.ts"}},
		{"mocha", "sh -c 'a | b' && cd web && mocha", packageScripts{"test": "npm run build && cd web && mocha", "build": "a | b"}},
		{"node-test", "", packageScripts{"test": "node test.js"}},
	}
	for _, test := range tests {
		spec := tools.Lookup(test.tool)
		var commands []string
		for _, call := range findInvocations(spec, test.scripts, "npm test") {
			commands = append(commands, call.formatPlainCommand(spec.Test.Detect))
		}
		if actual := strings.Join(commands, "|"); actual != test.expected {
			t.Errorf("%v: commands are %q, expected %q", test.scripts, actual, test.expected)
		}
	}
}
