package secrets

import (
	"strings"
	"testing"
)

// FuzzRuleFile checks that a parse error starts with the name of the config file.
func FuzzRuleFile(f *testing.F) {
	f.Add("[extend]\nuseDefault = true\n[[rules]]\nid = 'a'\nregex = 'k(.+)'\nentropy = '3.5'\n" +
		"keywords = 'k'\n[[rules.allowlists]]\npaths = ['x']\n")
	f.Add("[[rules.0]]0")
	f.Add("[[rules.allowlists]]\n")
	f.Add("# accepted\nabc:a.go:rule:3\n")
	f.Fuzz(func(t *testing.T, content string) {
		parseIgnoreList(configSource{ignoreFile, content})
		if _, err := (configSource{"rules.toml", content}).parseDocument(); err != nil && !strings.HasPrefix(err.Error(), "rules.toml") {
			t.Errorf("error lacks the file name: %v", err)
		}
	})
}

// FuzzEncodedText checks that every decoded segment maps back to a span of the input, which redaction
// requires.
func FuzzEncodedText(f *testing.F) {
	f.Add("a c29tZSBsb25nZXIgcGxhaW4gdGV4dA== b %41%42 \\u0041 736f6d65206c6f6e67657220706c61696e2074657874")
	f.Fuzz(func(t *testing.T, text string) {
		forEachDecodedRegion(text, func(region decodedRegion) {
			for _, segment := range region.segments {
				if segment.encodedSpan.end > len(text) || region.text[segment.decodedSpan.start:segment.decodedSpan.end] != segment.decoded {
					t.Errorf("segment %+v is inconsistent with region %q", segment, region.text)
				}
			}
		})
	})
}
