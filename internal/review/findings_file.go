package review

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

// MaxFindingsBytes is the maximum size of a reviewer's findings.
const MaxFindingsBytes = 512 << 10

// FindingsFile is the result of a review that was made outside Sentinel.
type FindingsFile struct {
	Verdict  Verdict   `json:"verdict"` // empty if the file has none
	Summary  string    `json:"summary"`
	Comments []Comment `json:"findings"`
}

// ParseFindingsFile parses data as a JSON list of findings, or as an object with the keys "findings", "verdict" and
// "summary". fileName is used in error messages.
func ParseFindingsFile(fileName string, data []byte) (FindingsFile, error) {
	if len(data) > MaxFindingsBytes {
		return FindingsFile{}, problem.Usagef("%s is larger than the limit of %d KiB", fileName, MaxFindingsBytes>>10)
	}
	content, err := text.Decode(data)
	if err != nil {
		return FindingsFile{}, problem.Usagef("%s: %w", fileName, err)
	}
	var file FindingsFile
	if strings.HasPrefix(strings.TrimSpace(content), "[") {
		err = json.Unmarshal([]byte(content), &file.Comments)
	} else {
		err = json.Unmarshal([]byte(content), &file)
	}
	if err != nil {
		return FindingsFile{}, describeJSONError(fileName, content, err)
	}
	if file.Comments == nil && file.Verdict == "" {
		return FindingsFile{}, problem.Usagef(`%s:1: expected a list of findings, bare or under the key "findings"`, fileName)
	}
	file.Verdict, err = normalizeVerdict(file.Verdict)
	if err != nil {
		return FindingsFile{}, problem.Usagef("%s: %w", fileName, err)
	}
	if err := NormalizeComments(file.Comments); err != nil {
		return FindingsFile{}, problem.Usagef("%s: %w", fileName, err)
	}
	return file, nil
}

// describeJSONError converts err, from decoding content, to a usage error with fileName and the line number.
func describeJSONError(fileName, content string, err error) error {
	lineNumberAt := func(offset int64) int { return 1 + strings.Count(content[:min(int(offset), len(content))], "\n") }
	if syntaxErr, ok := errors.AsType[*json.SyntaxError](err); ok {
		return problem.Usagef("%s:%d: not valid JSON: %w", fileName, lineNumberAt(syntaxErr.Offset), err)
	}
	if typeErr, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := cmp.Or(typeErr.Field, "a finding")
		return problem.Usagef("%s:%d: %s cannot be a JSON %s", fileName, lineNumberAt(typeErr.Offset), field, typeErr.Value)
	}
	return problem.Usagef("%s: %w", fileName, err)
}

// normalizeVerdict maps the verdicts of the reviewer protocol, in any letter case, to those of a marker.
func normalizeVerdict(verdict Verdict) (Verdict, error) {
	separators := strings.NewReplacer("-", "_", " ", "_")
	normalized := Verdict(separators.Replace(strings.ToLower(strings.TrimSpace(string(verdict)))))
	switch normalized {
	case "", Approved, ChangesRequested, Inconclusive:
		return normalized, nil
	case "blocked":
		return Inconclusive, nil
	}
	return "", fmt.Errorf("the verdict %q is not one of approved, changes_requested, blocked, inconclusive", text.Truncate(string(verdict), 40))
}

// NormalizeComments validates comments, converts their severities to lower case and cleans their paths.
func NormalizeComments(comments []Comment) error {
	for i := range comments {
		comment := &comments[i]
		comment.Severity = policies.Severity(strings.ToLower(strings.TrimSpace(string(comment.Severity))))
		if comment.Path != "" {
			comment.Path = path.Clean(strings.ReplaceAll(comment.Path, `\`, "/"))
		}
		switch {
		case strings.TrimSpace(comment.Message) == "":
			return fmt.Errorf("finding %d has no message", i+1)
		case !slices.Contains(comment.Severity.Values(), string(comment.Severity)):
			severities := strings.Join(comment.Severity.Values(), ", ")
			return fmt.Errorf("finding %d has the severity %q, which is not one of %s", i+1, comment.Severity, severities)
		case comment.Line < 0:
			return fmt.Errorf("finding %d has a negative line", i+1)
		}
	}
	return nil
}
