package coverage

import (
	"fmt"
	"testing"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/toolchain/profile"
)

func buildProfile(path string, coveredCount, uncoveredCount int) profile.Profile {
	blocks := make([]profile.Block, coveredCount+uncoveredCount)
	for i := range blocks {
		blocks[i] = profile.Block{StartLine: i + 1, EndLine: i + 1, StatementCount: 1, Covered: i < coveredCount}
	}
	return profile.Profile{path: blocks}
}

func TestMaxDropLimit(t *testing.T) {
	tests := []struct {
		name            string
		before, after   profile.Profile
		expectedFinding bool
	}{
		{"drop equals the limit", buildProfile("f.go", 57, 43), buildProfile("f.go", 56, 44), false},
		{"drop exceeds the limit", buildProfile("f.go", 570, 430), buildProfile("f.go", 559, 441), true},
		{"uncovered code added", buildProfile("f.go", 90, 10), buildProfile("f.go", 90, 12), true},
		{"covered code deleted", buildProfile("f.go", 900, 100), buildProfile("f.go", 100, 100), false},
		{"covered code deleted, 1 uncovered statement added", buildProfile("f.go", 900, 100), buildProfile("f.go", 100, 101), false},
		{"covered code deleted, 10 uncovered statements added", buildProfile("f.go", 900, 100), buildProfile("f.go", 100, 110), true},
		{"empty base", nil, buildProfile("f.go", 0, 10), false},
		{"empty head", buildProfile("f.go", 10, 0), nil, false},
	}
	for _, test := range tests {
		if findings := applyLimits(test.before, test.after, nil, 1, 0).Findings; (len(findings) > 0) != test.expectedFinding {
			t.Errorf("%s: findings are %v", test.name, findings)
		}
	}
}

func TestMinChangedLimit(t *testing.T) {
	after := profile.Profile{"f.go": {
		{StartLine: 1, EndLine: 40, StatementCount: 30, Covered: true},
		{StartLine: 41, EndLine: 46, StatementCount: 3},
	}}
	hunks := []git.Hunk{{Line: 5, Text: "a()\n"}, {Line: 42, Text: "b()\nc()\n// comment\nd()\n}\n"}}
	diff := []git.FileDiff{{Path: "f.go", OldPath: "f.go", Hunks: hunks}}
	result := applyLimits(after, after, diff, 1, 25)
	statistics := fmt.Sprint(*result.Coverage.Changed, result.Coverage.Uncovered)
	if statistics != "25 [{f.go 42 43} {f.go 45 45}]" || len(result.Findings) > 0 {
		t.Errorf("statistics are %s, findings are %v", statistics, result.Findings)
	}
	findings := applyLimits(after, after, diff, 1, 26).Findings
	if len(findings) != 1 || findings[0].Rule != ruleChanged || findings[0].Line != 42 {
		t.Errorf("findings are %v", findings)
	}
}
