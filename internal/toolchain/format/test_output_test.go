package format

import (
	"cmp"
	"strings"
	"testing"
)

// Each output is reduced to the lines that the parser reads.
var testOutputCases = []struct{ name, output, xml, expectedFailures, expectedReason string }{
	{name: "node", expectedFailures: "a.js > sum > adds|sum",
		output: "TAP version 13\n# Subtest: sum\n    # Subtest: adds\n    not ok 1 - adds\n      ---\n      location: 'a.js:1:9'\n" +
			"      error: |-\n        not ok 7 - quoted\n      ...\n    1..1\nnot ok 1 - sum\n" +
			"# Subtest: later\nnot ok 2 - later # TODO\n1..2\n# fail 1\n"},
	{name: "node, with a late error", expectedFailures: "one|code that runs after its test has ended",
		output: "TAP version 13\nnot ok 1 - one\n" +
			"# Error: A resource generated asynchronous activity after the test ended. This activity created the error\n1..1\n# fail 1\n"},
	{name: "tape", expectedFailures: "one > should be equal",
		output: "TAP version 13\n# one\nnot ok 1 should be equal\nok 2 fine\n\n1..2\n# fail  1\n"},
	{name: "bats", expectedFailures: "one|two",
		output: "1..2\nnot ok 1 one\n# (in test file a.bats, line 2)\nnot ok 2 two\n"},
	{name: "TAP, truncated", expectedFailures: "one", expectedReason: "stops",
		output: "1..2\nnot ok 1 one\n"},
	{name: "node's spec", expectedFailures: "a.js > adds",
		output: "ℹ pass 1\nℹ fail 1\n\n✖ failing tests:\n\ntest at a.js:1:9\n✖ adds (0.5ms)\n\ntest at a.js:2:1\n✖ later (0.3ms) # TODO\n"},
	{name: "jest", expectedFailures: "a.js > sum › adds|b.js > Test suite failed to run",
		output: "FAIL a.js (5.1 s)\n  ● Console\n\n  ● sum › adds\n\nFAIL b.js\n  ● Test suite failed to run\n\n" +
			"Summary of all failing tests\nFAIL a.js\n  ● sum › adds\n\nTest Suites: 2 failed, 2 total\n" +
			"Tests:       1 failed, 1 passed, 2 total\n"},
	{name: "jest --bail", expectedFailures: "a.js > top", expectedReason: "stops",
		output: "FAIL a.js\n  ● top\n\nTest Suites: 1 failed, 1 of 2 total\nTests:       1 failed, 1 total\n"},
	{name: "vitest", expectedFailures: "b.js [ b.js ]|a.js > top",
		output: "⎯ Failed Suites 1 ⎯\n\n FAIL  b.js [ b.js ]\n\n FAIL  a.js > top\n\n      Tests  1 failed | 1 passed (2)\n"},
	{name: "vitest, with an error outside tests", expectedFailures: "a.js > top", expectedReason: "name",
		output: " FAIL  a.js > top\n\n      Tests  1 failed (1)\n     Errors  1 error\n"},
	{name: "vitest, with an unhandled error", expectedFailures: "the unhandled TypeError: x",
		output: "⎯⎯ Unhandled Errors ⎯⎯\n\nVitest caught 1\n⎯⎯ Unhandled Source Error ⎯⎯\nTypeError: x\n\n      Tests  1 passed (1)\n     Errors  1 error\n"},
	{name: "mocha", expectedFailures: "top|sum > adds: 1",
		output: "  1) top\n\n  1 passing (3ms)\n  2 failing\n\n  1) top:\n     Error: y\n" +
			"\n  2) sum\n       adds: 1:\n\n      AssertionError: 1 == 2\n"},
	{name: "ava", expectedFailures: "a › throws",
		output: "  ✘ [fail]: a › throws Error thrown in test\n  ─\n\n  a › throws\n\n  1 test failed\n"},
	{name: "pytest", expectedFailures: "t.py::a[x - y]|t.py::b",
		output: "== short test summary info ==\nFAILED t.py::a[x - y] - assert 1\n" +
			"ERROR t.py::b\n== 1 failed, 1 passed, 1 error in 0.10s ==\n"},
	{name: "pytest -x", expectedFailures: "t.py::a", expectedReason: "stops",
		output: "== short test summary info ==\nFAILED t.py::a\n!!! stopping after 1 failures !!!\n1 failed in 0.10s\n"},
	{name: "pytest -rN", expectedReason: "name",
		output: "1 failed in 0.10s\n"},
	{name: "pytest -rN with JUnit", expectedFailures: "pytest > t > a",
		output: "1 failed in 0.10s\n",
		xml: `<testsuites><testsuite name="pytest"><testcase classname="t" name="a"><failure/></testcase>` +
			`<testcase name="b"/></testsuite></testsuites>`},
	{name: "JUnit, truncated", expectedFailures: "a", expectedReason: "truncated",
		xml: `<testsuite><testcase name="a"><error/></testcase><testc`},
	{name: "go test", expectedFailures: "m/a > TestA|m/b > its build",
		output: "--- FAIL: TestA (0.00s)\nFAIL\nFAIL\tm/a\t0.1s\nFAIL\tm/b [build failed]\nok  \tm/c\t0.1s\n"},
	{name: "go test, crashing", expectedFailures: "m/a > TestA", expectedReason: "stops",
		output: "--- FAIL: TestA (0.00s)\npanic: no\nFAIL\tm/a\t0.1s\n"},
	{name: "a script", expectedReason: "name",
		output: "Error: out of order\n", xml: "<project/>"},
}

func TestParseTestOutput(t *testing.T) {
	for _, test := range testOutputCases {
		for _, newline := range []string{"\n", "\r\n"} {
			summary := ParseTestOutput(strings.ReplaceAll(test.output, "\n", newline), []string{test.xml})
			reason := summary.IncompleteReason
			hasExpectedReason := (reason == "") == (test.expectedReason == "") && strings.Contains(reason, test.expectedReason)
			if joinFailureNames(summary) != test.expectedFailures || !hasExpectedReason {
				t.Errorf("%s: summary is %+v", test.name, summary)
			}
		}
	}
}

func joinFailureNames(summary TestSummary) string {
	var names []string
	for _, failure := range summary.Failures {
		names = append(names, cmp.Or(failure.FailureName, failure.Name))
	}
	return strings.Join(names, "|")
}

func TestParseTestCases(t *testing.T) {
	tests := []struct{ name, output, xml, expected string }{
		{name: "TAP", expected: "pass a|fail b @a.js|skip c",
			output: "TAP version 13\nok 1 - a\nnot ok 2 - b\n  ---\n  location: 'a.js:1:1'\n  ...\nok 3 - c # SKIP\n1..3\n"},
		{name: "node's spec", expected: "fail b @a.js|pass a|skip c",
			output: "✔ a (1ms)\n✖ b (1ms)\n﹣ c (1ms) # SKIP\nℹ pass 1\nℹ fail 1\n\ntest at a.js:1:9\n✖ b (0.5ms)\n"},
		{name: "jest", expected: "fail a.js > sum › b @a.js|pass a.js > a @a.js|skip a.js > sum › c @a.js|pass a.js > sum › in › d @a.js",
			output: "FAIL ./a.js\n  ✓ a (19 ms)\n  sum\n    ✕ b\n    ○ skipped c\n    in\n      ✓ d\n\n  ● sum › b\n\n" +
				"Tests:       1 failed, 1 skipped, 2 passed, 4 total\n"},
		{name: "jest without --verbose", output: "PASS a.js\nPASS b.js\n\nTests:       2 passed, 2 total\n"},
		{name: "vitest", expected: "fail a.js > b @a.js|pass a.js > a @a.js|skip a.js > c @a.js",
			output: " ✓ a.js > a 5ms\n × a.js > b 1ms\n ↓ a.js > c\n FAIL  a.js > b\n      Tests  1 failed | 1 passed | 1 skipped (3)\n"},
		{name: "mocha", expected: "fail sum > b|pass a|skip sum > c",
			output: "  ✔ a (50ms)\n  sum\n    1) b\n    - c\n\n  1 passing (7ms)\n  1 failing\n\n  1) sum\n       b:\n     Error\n"},
		{name: "ava", expected: "pass a|skip c", output: "  ✔ a (120ms)\n  - [skip] c\n  ─\n\n  1 test passed\n"},
		{name: "pytest", expected: "pass t.py::a[x y] @t.py|skip t.py::c @t.py|pass t.py::d @t.py",
			output: "t.py::a[x y] PASSED [ 33%]\nt.py::c SKIPPED (no) [ 66%]\n[gw0] [100%] PASSED t.py::d \nPASSED t.py::a[x y]\n" +
				"== 2 passed, 1 skipped in 0.10s ==\n"},
		{name: "pytest -q", output: "..\n2 passed in 0.10s\n"},
		{name: "pytest -q with JUnit", expected: "pass t > a @t.py|skip t > c", output: ".s\n1 passed, 1 skipped in 0.10s\n",
			xml: `<testsuite><testcase classname="t" name="a" file="t.py"/><testcase classname="t" name="c"><skipped/></testcase></testsuite>`},
		{name: "cargo", expected: "fail app (src/lib.rs) > b|skip app (src/lib.rs) > c|pass Doc-tests app > src/lib.rs - a",
			output: "     Running unittests src/lib.rs (target/debug/deps/app-ab54)\n\nrunning 2 tests\ntest b - should panic ... FAILED\n" +
				"test c ... ignored, x\ntest result: FAILED. 0 passed; 1 failed; 1 ignored\n   Doc-tests app\n\nrunning 1 test\n" +
				"test src/lib.rs - a (line 1) ... ok\ntest result: ok. 1 passed; 0 failed; 0 ignored\n"},
	}
	for _, test := range tests {
		var cases []string
		for _, testCase := range ParseTestOutput(test.output, []string{test.xml}).Cases {
			cases = append(cases, strings.TrimSuffix(string(testCase.Status)+" "+testCase.Name+" @"+testCase.File, " @"))
		}
		if actual := strings.Join(cases, "|"); actual != test.expected {
			t.Errorf("%s: cases are %q, expected %q", test.name, actual, test.expected)
		}
	}
}

func FuzzParseTestOutput(f *testing.F) {
	for _, test := range testOutputCases {
		f.Add(test.output, test.xml)
	}
	f.Fuzz(func(t *testing.T, output, xml string) {
		if summary := ParseTestOutput(output, []string{xml}); len(summary.Failures) == 0 && summary.IncompleteReason == "" {
			t.Error("a failed run without a named failure is reported as complete")
		}
	})
}

// A package must not pass without a pass event, whatever its tests print.
func FuzzParseGoTestEvents(f *testing.F) {
	f.Add(`{"Action":"run","Package":"p","Test":"T"}
{"Action":"output","Package":"p","Test":"T","Output":"--- FAIL: T\n"}
{"Action":"fail","Package":"p","Test":"T"}
not JSON
{"Action":"pass","Package":"q"}
`)
	f.Fuzz(func(t *testing.T, output string) {
		for importPath, log := range ParseGoTestEvents(strings.NewReader(output), nil).Packages {
			if log.FinalAction == GoActionPass && !strings.Contains(output, `"pass"`) && !strings.Contains(output, `\u`) {
				t.Errorf("%s passes", importPath)
			}
		}
	})
}
