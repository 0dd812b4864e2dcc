package integrity

import (
	"fmt"
	"slices"
	"testing"

	"github.com/sentinel-gate/sentinel/internal/git"
)

func newTestSources(filePath, baseContent, headContent string) *testSources {
	sources := &testSources{base: newSourceSet(), head: newSourceSet()}
	for set, content := range map[*sourceSet]string{&sources.base: baseContent, &sources.head: headContent} {
		set.declarations = parseDeclarations(filePath, content)
		set.filesByPath[filePath] = sourceFile{content: content, declarations: set.declarations}
	}
	return sources
}

func TestParseDeclarations(t *testing.T) {
	for _, testCase := range []struct {
		path, content string
		expected      []string
	}{
		{"a_test.go", "package a\nfunc TestMain(m *testing.M) {}\nfunc TestA(t *testing.T) {\n_ = `\n}`\n}\n", []string{"TestA 3-6"}},
		{"a.test.js", "describe('x', () => {\n  it('it\\'s', () => {\n    f(`\na\n`)\n  })\n  it.skip(\"b\", f)\n})\n", []string{"it's 2-6", "b 7-7"}},
		{"a.test.js", "pattern.test('a')\n", nil},
		{"test_a.py", "def test_a(\n    x,\n):\n    f()\n\n\ndef helper():\n    pass\n", []string{"test_a 1-4"}},
		{"tests/a.rs", "#[test]\nfn adds() {\n    f();\n}\n", []string{"adds 1-4"}},
	} {
		var actual []string
		for _, declared := range parseDeclarations(testCase.path, testCase.content) {
			actual = append(actual, fmt.Sprintf("%s %d-%d", declared.title, declared.line, declared.endLine))
		}
		if !slices.Equal(actual, testCase.expected) {
			t.Errorf("parseDeclarations(%q) = %q, expected %q", testCase.content, actual, testCase.expected)
		}
	}
}

func TestEditsExistingTests(t *testing.T) {
	const header, function = "package a\n\nimport \"testing\"\n\n", "func TestA(t *testing.T) {\n\tcheck(t)\n}\n"
	for name, testCase := range map[string]struct {
		headContent string
		expected    bool
	}{
		"new test":         {header + function + "\n// TestB is new.\nfunc TestB(t *testing.T) {\n\tcheck(t)\n}\n", false},
		"new import":       {"package a\n\nimport (\n\t\"os\"\n\t\"testing\"\n)\n\n" + function, false},
		"replaced import":  {"package a\n\nimport testing \"fake\"\n\n" + function, true},
		"inserted return":  {header + "func TestA(t *testing.T) {\n\treturn\n\tcheck(t)\n}\n", true},
		"build constraint": {"//go:build slow\n\n" + header + function, true},
		"init function":    {header + function + "func init() { check = nil }\n", true},
		"commented call":   {header + "func TestA(t *testing.T) {\n// \tcheck(t)\n}\n", true},
		"removed test":     {header, true},
	} {
		sources := newTestSources("a_test.go", header+function, testCase.headContent)
		actual := sources.editsExistingTests(git.FileDiff{Status: git.Modified, Path: "a_test.go", OldPath: "a_test.go"})
		if actual != testCase.expected {
			t.Errorf("%s: editsExistingTests = %t, expected %t", name, actual, testCase.expected)
		}
	}
}

func TestReportMissingAssertions(t *testing.T) {
	const goHeader = "package a\nfunc TestA(t *testing.T) {\n"
	for _, testCase := range []struct {
		path, baseContent, headContent string
		expectedCount                  int
	}{
		{"a_test.go", "", goHeader + "\tt.Log(Add(1, 2))\n\t// t.Fatal()\n}\n", 1},
		{"a_test.go", "", goHeader + "\tcompare(t, Add(1, 2), 3)\n}\n", 0},
		{"a_test.go", "", goHeader + "\tt.Run(\"a\", runCase)\n}\n", 0},
		{"a_test.go", goHeader + "\tt.Fail()\n}\n", goHeader + "\tAdd(1, 2)\n}\n", 1},
		{"a_test.go", goHeader + "\tAdd(0, 0)\n}\n", goHeader + "\tAdd(1, 2)\n}\n", 0},
		{"a.test.js", "", "it('a', () => {\n  add(1, 2)\n})\n", 1},
		{"a.test.js", "", "test('a', t => {\n  t.is(add(1, 2), 3)\n})\n", 0},
		{"a.test.js", "", "function compare(a) {}\nit('a', () => compare(1))\n", 0},
		{"test_a.py", "", "def test_a():\n    with pytest.raises(ValueError):\n        f()\n", 0},
	} {
		findings := reportMissingAssertions(newTestSources(testCase.path, testCase.baseContent, testCase.headContent))
		if len(findings) != testCase.expectedCount {
			t.Errorf("%q has %d findings, expected %d", testCase.headContent, len(findings), testCase.expectedCount)
		}
	}
}

func TestIsSimilar(t *testing.T) {
	const previous = `(t *testing.T) { if Add(2, 3) != 5 { t.Fatal("sum") } }`
	for current, expected := range map[string]bool{
		`(t *testing.T) { if Add(2, 3) != -1 { t.Error("difference") } }`: true,
		`(t *testing.T) { if Mul(2, 3) != 5 { t.Fatal("sum") } }`:         false,
		`(b *B) { Add(x, y) }`: false,
	} {
		if actual := isSimilar(previous, current); actual != expected {
			t.Errorf("isSimilar(%q) = %t, expected %t", current, actual, expected)
		}
	}
}

func TestRemoveInvalidDeclarations(t *testing.T) {
	const source = "package a\nimport \"os\"\nimport (\n\tx \"io\"\n\t\"gone\"\n)\nfunc A() {\n\tmissing()\n}\nfunc B() {}\n"
	const expected = "package a\nimport _ \"os\"\nimport (\n\t_ \"io\"\n\t\n)\n\n\n\nfunc B() {}\n"
	actual := removeInvalidDeclarations([]byte(source), map[int]string{
		2: `"os" imported and not used`, 4: `"io" imported as x and not used`, 5: "package gone is not in std", 8: "undefined: missing",
	})
	if string(actual) != expected {
		t.Errorf("removeInvalidDeclarations = %q, expected %q", actual, expected)
	}
}

func TestFormatAllowSubject(t *testing.T) {
	for title, expected := range map[string]string{"TestA": "TestA", "- parses flags:": "parses flags", "matches a/**/b": "matches a/*"} {
		if actual := formatAllowSubject(title); actual != expected {
			t.Errorf("formatAllowSubject(%q) = %q, expected %q", title, actual, expected)
		}
	}
}
