package policies

import (
	"strings"
	"testing"
)

func TestParseValidatesToolNames(t *testing.T) {
	tests := []struct{ section, expectedError string }{
		{"{required: [pytest], disabled: [eslint]}", ""},
		{"{required: [eslnt]}", `the nearest is "eslint"`},
		{"{disabled: [changeset]}", `there is no tool "changeset"`},
		{"{required: [eslint], disabled: [eslint]}", "also listed under required"},
	}
	for _, test := range tests {
		_, err := Parse(File, []byte("tools: "+test.section))
		if (err == nil) != (test.expectedError == "") || (err != nil && !strings.Contains(err.Error(), test.expectedError)) {
			t.Errorf("tools: %s: got the error %v; expected %q", test.section, err, test.expectedError)
		}
	}
}
