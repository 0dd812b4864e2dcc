package reviewer

import (
	"io"
	"testing"
)

func TestTailBufferOmitsTruncatedWord(t *testing.T) {
	for input, expected := range map[string]string{"short text": "short text", "credential end": " end", "onewordwithoutspace": ""} {
		buffer := &TailBuffer{Limit: 10}
		if _, err := io.WriteString(buffer, input); err != nil {
			t.Fatal(err)
		}
		if actual := buffer.String(); actual != expected {
			t.Errorf("after writing %q, String() = %q, expected %q", input, actual, expected)
		}
	}
}
