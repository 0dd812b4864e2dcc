package reviewer

import (
	"bytes"
	"testing"

	"github.com/sentinel-gate/sentinel/checks"
)

// FuzzResponse checks that no output parses as an approval unless it contains that verdict.
func FuzzResponse(f *testing.F) {
	const validResponse = `{"verdict":"approved","summary":"s","findings":[{"severity":"low","message":"m"}],"resolved":["a"],"cost":0.1}`
	f.Add([]byte(validResponse))
	f.Add([]byte(`{"type":"result","structured_output":` + validResponse + `,"total_cost_usd":0.2}`))
	f.Add([]byte("{\"response\":\"```json\\n{\\\"verdict\\\":\\\"blocked\\\"}\\n```\"}"))
	f.Fuzz(func(t *testing.T, output []byte) {
		mayContainApproval := bytes.Contains(bytes.ReplaceAll(output, []byte{0}, nil), []byte("approved")) || bytes.Contains(output, []byte(`\u`))
		for _, parse := range []func([]byte) (Response, error){parseResponse, parseClaudeOutput, parseGeminiOutput, parseResponseWithoutCost} {
			response, err := parse(output)
			isFalseApproval := response.Status == checks.Passed && !mayContainApproval
			if err == nil && (response.Status == "" || response.Cost < 0 || isFalseApproval) {
				t.Errorf("invalid response without an error: %+v", response)
			}
		}
	})
}
