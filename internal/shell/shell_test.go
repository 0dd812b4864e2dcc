package shell

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestSplitSequence(t *testing.T) {
	cases := []struct {
		source   string
		expected []Command // nil if source is not a sequence
	}{
		{"a 'b c' && X=1 d\ne; f", []Command{{"a", "'b c'"}, {"X=1", "d"}, {"e"}, {"f"}}},
		{"a | b", nil},
		{"a; b || c", nil},
		{"a >log", nil},
		{"! a", nil},
		{"a &", nil},
		{"if a; then b; fi", nil},
		{"a '", nil},
	}
	for _, c := range cases {
		if actual, ok := SplitSequence(c.source); ok != (c.expected != nil) || !reflect.DeepEqual(actual, c.expected) {
			t.Errorf("%s: got %q (ok=%t), expected %q", c.source, actual, ok, c.expected)
		}
	}
}

func TestFindProgram(t *testing.T) {
	cases := []struct {
		source, name string
		argsIndex    int
	}{
		{"eslint --fix", "eslint", 1},
		{"CI=1 npx --yes eslint@9 .", "eslint", 4},
		{"node node_modules/eslint/bin/eslint.js", "eslint", 2},
		{"go tool golangci-lint run", "golangci-lint", 3},
		{"go test ./...", "go", 1},
		{"python -m black .", "black", 3},
		{"npm run", "", 2},
	}
	for _, c := range cases {
		if name, argsIndex := Command(strings.Fields(c.source)).FindProgram(); name != c.name || argsIndex != c.argsIndex {
			t.Errorf("%s: got %q and %d, expected %q and %d", c.source, name, argsIndex, c.name, c.argsIndex)
		}
	}
}

func TestTrimPackageRunner(t *testing.T) {
	for source, expected := range map[string]string{
		"npx --no -- commitlint --edit": "commitlint --edit",
		"npx --package=x y":             "--package=x y",
		"pnpm exec prettier":            "pnpm exec prettier",
		"uvx":                           "",
	} {
		if actual := strings.Join(TrimPackageRunner(strings.Fields(source)), " "); actual != expected {
			t.Errorf("%s: got %q, expected %q", source, actual, expected)
		}
	}
}

func TestListCallsIncludesNestedCommands(t *testing.T) {
	actual, ok := ListCalls(`out=$(gofmt '-l' "$@" 2>/dev/null); if [ "$out" ]; then :; fi`)
	newLiteral := func(text string) Word { return Word{Text: text, IsLiteral: true} }
	expected := []Call{
		{AssignedVariables: []string{"out"}},
		{Words: []Word{newLiteral("gofmt"), newLiteral("-l"), {IsArguments: true}}},
		{Words: []Word{newLiteral("["), {}, newLiteral("]")}},
		{Words: []Word{newLiteral(":")}},
	}
	if !ok || !reflect.DeepEqual(actual, expected) {
		t.Errorf("got %v (ok=%t), expected %v", actual, ok, expected)
	}
}

func TestListCallsRejectsFileAccessAndLoops(t *testing.T) {
	for _, source := range []string{"a *", "a ~/b", "a {b,c}", "a <b", "a >b", "for a in b; do c; done", "a() { b; }", "a '"} {
		if calls, ok := ListCalls(source); ok {
			t.Errorf("%s: got %v, expected a rejection", source, calls)
		}
	}
}

func TestListRequiredPrograms(t *testing.T) {
	for source, expected := range map[string]string{
		"a | b && (c; a)":      "a b c",
		"a || b":               "a",
		"a 2>/dev/null; b":     "",
		"a; PATH=x b; c":       "a",
		"export PATH=x; a":     "",
		"npm ci && jest":       "npm",
		"./setup.sh && a":      "",
		"/bin/a && b":          "/bin/a",
		"a; if b; then c; fi":  "a",
		"command -v a && a --": "command",
	} {
		if actual := ListRequiredPrograms(source); !slices.Equal(actual, strings.Fields(expected)) {
			t.Errorf("%s: got %q, expected %q", source, actual, expected)
		}
	}
}

func TestReplacePlaceholders(t *testing.T) {
	actual, err := ReplacePlaceholders(`a "{files}" $B 'c'`, "{files}")
	expected := Script{Line: `a "$@" $B 'c'`, TakesArgs: true, Words: []string{"a", "c"}, Variables: []string{"B"}}
	if err != nil || !reflect.DeepEqual(actual, expected) {
		t.Errorf("got %+v (%v), expected %+v", actual, err, expected)
	}
}
