package review

import (
	"slices"
	"strings"
	"testing"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// A line that decodes contains only valid object ids, and survives an encode and decode round trip.
func FuzzRecord(f *testing.F) {
	id := strings.Repeat("a", 40)
	line := `{"v":1,"kind":"marker","change":"c","target":"main","base":{"commit":"","tree":"` + id +
		`"},"head":{"commit":"` + id + `","tree":"` + id +
		`"},"content":"00000000000000ff","time":"2027-01-01T00:00:00Z","findings":[{"id":"1","severity":"low","message":"m"}]}`
	f.Add(line)
	f.Add(line + "\tU1NIU0lH")
	f.Add(`{"v":2}`)
	f.Fuzz(func(t *testing.T, line string) {
		record, _, _, err := decodeRecord(line)
		if err != nil {
			return
		}
		base, head := record.Base, record.Head
		for _, id := range []git.ID{record.TargetTip, base.Commit, base.Tree, head.Commit, head.Tree, record.InterdiffBase} {
			if strings.Trim(string(id), "0123456789abcdef") != "" {
				t.Errorf("%q is accepted as an object id", id)
			}
		}
		if encoded, err := encodeRecord(record, nil); err == nil {
			if decoded, _, _, err := decodeRecord(encoded); err != nil || decoded.Content != record.Content || strings.ContainsAny(encoded, "\n\t") {
				t.Errorf("%s does not decode to the same record: %v", encoded, err)
			}
		}
		if entry, err := new(RecordStore).verifyEntry(line, record.Change); err == nil && entry.Kind.RequiresSignature() {
			t.Error("the signed record is accepted, although no key is listed")
		}
	})
}

func FuzzFindings(f *testing.F) {
	f.Add([]byte(`[{"severity":"High","path":"a\\b.go","line":3,"message":"m"}]`))
	f.Add([]byte("\ufeff{\"findings\": [{\"line\": \"3\"}]}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := ParseFindingsFile("findings.json", data)
		if err != nil && !strings.HasPrefix(err.Error(), "findings.json") {
			t.Errorf("the error names no file: %v", err)
		}
		for _, comment := range file.Comments {
			if comment.Message == "" || comment.Line < 0 || !slices.Contains(comment.Severity.Values(), string(comment.Severity)) {
				t.Errorf("%+v is accepted", comment)
			}
		}
	})
}
