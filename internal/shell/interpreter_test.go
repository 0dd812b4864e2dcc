package shell

import (
	"slices"
	"strings"
	"testing"
)

// recordingHandler records the effects of a script, with "?" for each unknown part.
type recordingHandler struct {
	effects []string
	isDone  bool
}

func (h *recordingHandler) recordEffect(kind string, words ...string) {
	effect := strings.TrimSpace(kind + " " + strings.Join(words, " "))
	h.effects = append(h.effects, strings.NewReplacer(Computed, "?", Inherited, "?").Replace(effect))
}

func (h *recordingHandler) RunCommand(words []string, stdin string) {
	if stdin != "" {
		words = append(words, "<"+stdin)
	}
	h.recordEffect("", words...)
}

func (h *recordingHandler) ReportLimit(string) {
	h.isDone = true
	h.effects = []string{"limit"}
}

func (h *recordingHandler) WriteFiles(names ...string)          { h.recordEffect("write", names...) }
func (h *recordingHandler) UnsetVariables(names ...string)      { h.recordEffect("unset", names...) }
func (h *recordingHandler) ReportSyntaxError(string)            { h.recordEffect("invalid") }
func (h *recordingHandler) IsDone() bool                        { return h.isDone }
func (*recordingHandler) SetVariable(string, string)            {}
func (*recordingHandler) LookupInherited(string) string         { return Inherited }
func (*recordingHandler) PredictOutput(string, []string) string { return Computed }

func TestInterpreterReportsEffects(t *testing.T) {
	cases := []struct {
		source   string
		expected []string
	}{
		{`v='b c'; a $v "$UNSET"`, []string{"a b c ?"}},
		{`v=-x; v=y; a $v`, []string{"a ?"}},
		{`list=(b c); a "${list[@]}"`, []string{"a b c"}},
		{`a $(echo b) $(c)`, []string{"echo b", "c", "a b ?"}},
		{`echo b | a >log`, []string{"echo b", "write log", "a <b"}},
		{`if false; then a; fi`, []string{"false", "a"}},
		{`for v in b c; do a $v; done`, []string{"a b", "a c"}},
		{`f() { a $1; }; f b`, []string{"a b", "f b"}},
		{`uncalled() { a; }`, []string{"a"}},
		{`export -n V`, []string{"unset V"}},
		{`a '`, []string{"invalid"}},
		{strings.Repeat("( ", maxDepth+1) + "a" + strings.Repeat(" )", maxDepth+1), []string{"limit"}},
	}
	for _, c := range cases {
		var handler recordingHandler
		NewInterpreter("/project", &handler).RunTopLevel(c.source)
		if !slices.Equal(handler.effects, c.expected) {
			t.Errorf("%s: got %q, expected %q", c.source, handler.effects, c.expected)
		}
	}
}
