package reviewer

import (
	"strings"
	"unicode"
)

// TailBuffer is an io.Writer that retains the last Limit bytes.
type TailBuffer struct {
	Limit     int
	data      []byte
	truncated bool
}

func (b *TailBuffer) Write(p []byte) (int, error) {
	b.data = append(b.data, p...)
	if len(b.data) > b.Limit {
		b.data = b.data[len(b.data)-b.Limit:]
		b.truncated = true
	}
	return len(p), nil
}

// String returns the retained output. After truncation it omits the first word, which may be the end of a secret that no
// rule would match.
func (b *TailBuffer) String() string {
	if !b.truncated {
		return string(b.data)
	}
	return strings.TrimLeftFunc(string(b.data), func(r rune) bool { return !unicode.IsSpace(r) })
}
