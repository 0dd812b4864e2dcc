package toolchain

import "testing"

func TestReplaceSections(t *testing.T) {
	tests := []struct{ name, file, section, content, source, expected string }{
		{
			name: "equal sections preserve the text", file: "a.toml", section: "tool.x",
			content: "v = 2 # new\n[tool.x]\na=1\n", source: "v = 1\n[tool.x]\na = 1\n", expected: "v = 2 # new\n[tool.x]\na=1\n",
		},
		{
			name: "other keys come from content", file: "a.toml", section: "x",
			content: "v = 2\nx.a = 2\n", source: "v = 1\n[x]\na = 1\n", expected: "v = 2\n\n[x]\na = 1\n",
		},
		{name: "added section", file: "a.toml", section: "x", content: "v = 2\n[x.y]\na = 2\n", expected: "v = 2\n"},
		{name: "invalid TOML", file: "a.toml", section: "x", content: "[x", source: "[x]\na = 1\n", expected: "[x"},
		{
			name: "INI subsections", file: "setup.cfg", section: "mypy",
			content: "[mypy]\na=2\n[mypy-b]\nc=1\n[other]\nv=2", source: "[other]\nv=1\n[mypy]\na=1\n", expected: "[other]\nv=2\n[mypy]\na=1\n",
		},
	}
	for _, test := range tests {
		if actual := ReplaceSections(test.file, test.content, test.source, []string{test.section}); actual != test.expected {
			t.Errorf("%s: got %q; expected %q", test.name, actual, test.expected)
		}
	}
}
