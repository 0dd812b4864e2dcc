package publish

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/checks/integrity"
	"github.com/sentinel-gate/sentinel/internal/forge"
	"github.com/sentinel-gate/sentinel/internal/forgereview"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/handler/diff"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/text"
)

const (
	maxSummaryBytes     = 55_000 // GitHub's limit is 65,536 characters
	maxFindings         = 1000
	maxIncompleteChecks = 20
	maxIntegrityBytes   = 25_000
	maxRedactedBytes    = 64 << 10

	summaryPrefix  = forgereview.CommentPrefix + "summary -->"
	findingPrefix  = forgereview.CommentPrefix + "finding "
	fixedLine      = "**No longer found.**"
	blockingSuffix = ", blocks the merge"
)

// escapeFunc redacts content, clips it to maxBytes and escapes it for Markdown.
type escapeFunc func(content string, maxBytes int) string

// findingComment is a finding as the pull request shows it.
type findingComment struct {
	checks.Finding
	checkName string
	// key is the hashes of checkName and the finding's id, so that the hidden prefix contains none of their text.
	key string
	// location has no line unless the diff adds that line.
	location forge.DiffPosition
	escape   escapeFunc
}

// commentPlan is everything that a pull request is to show.
type commentPlan struct {
	comments []*findingComment
	// omittedCount is the number of findings beyond maxFindings.
	omittedCount int
	// isComplete is keyed by the hash of a check's name.
	isComplete map[string]bool
	// incompleteChecks has a line for each check that gave no verdict.
	incompleteChecks []string
	// integrityLines has a line for each finding of the integrity check. The summary starts with them.
	integrityLines []string
}

func hashName(name string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(name))) }

// planComments takes the checks' findings from verdict, and the reviewers' from the records of subject.
func planComments(ctx context.Context, subject *session.Change, verdict gate.Verdict) (commentPlan, error) {
	redact := subject.Session.Evaluator.NewCheckInput(subject.Delta, subject.Rules).Redact
	escape := func(content string, maxBytes int) string {
		return text.EscapeMarkdown(text.Truncate(redact(text.Truncate(content, maxRedactedBytes)), maxBytes))
	}
	plan := commentPlan{isComplete: map[string]bool{}}
	results := slices.DeleteFunc(slices.Clone(verdict.Checks), gate.IsRecordResult)
	if verdict.Head == "" {
		results = nil
		plan.incompleteChecks = []string{"The checks did not run: " + escape(verdict.Summary, 300)}
	}
	if len(subject.Rules.Policy.Integrity.Stages) > 0 {
		// The notes that need no test run are recomputed, because the change's code can have written verdict.
		notes, err := diff.ListIntegrityNotes(ctx, subject, diff.ExtractTestRunNotes(results))
		if err != nil {
			return commentPlan{}, err
		}
		for _, note := range notes {
			plan.integrityLines = append(plan.integrityLines, escape(diff.FormatNote(note), 800))
		}
	}
	isPlanned := map[string]bool{}
	for _, result := range append(results, convertOpenThreads(subject.Status.Threads)) {
		if result.Status.OK() || result.Status == checks.Failed {
			plan.isComplete[hashName(result.Name)] = true
		} else if len(plan.incompleteChecks) < maxIncompleteChecks {
			plan.incompleteChecks = append(plan.incompleteChecks, escape(result.Name, 50)+" gave no verdict: "+escape(result.Summary, 300))
		}
		for _, finding := range result.Findings {
			if result.Name == integrity.Name && !finding.Blocking {
				continue
			}
			if key := hashName(result.Name) + "-" + hashName(finding.ID); !isPlanned[key] {
				isPlanned[key] = true
				plan.comments = append(plan.comments, &findingComment{Finding: finding, checkName: result.Name, key: key, escape: escape})
			}
		}
	}
	rankByBlocking := map[bool]int{true: 0, false: 1}
	slices.SortStableFunc(plan.comments, func(a, b *findingComment) int { return rankByBlocking[a.Blocking] - rankByBlocking[b.Blocking] })
	if len(plan.comments) > maxFindings {
		plan.omittedCount = len(plan.comments) - maxFindings
		plan.comments = plan.comments[:maxFindings]
		plan.isComplete = nil // an omitted finding is not a fixed one
	}
	return plan, locateComments(subject, plan.comments)
}

func convertOpenThreads(threads []review.Thread) checks.Result {
	result := checks.Result{Name: gate.ReviewResultName, Status: checks.Passed}
	for _, thread := range threads {
		if thread.Status == review.ThreadOpen {
			result.Findings = append(result.Findings, checks.Finding{
				ID:       thread.ID,
				Rule:     cmp.Or(thread.Rule, thread.Author),
				Severity: thread.Severity,
				Path:     thread.Path,
				Line:     thread.Line,
				Message:  thread.Message,
				Blocking: thread.Blocking,
			})
		}
	}
	return result
}

// locateComments sets the location of each comment whose line the change adds.
func locateComments(subject *session.Change, comments []*findingComment) error {
	files, err := subject.Delta.Diff()
	if err != nil {
		return err
	}
	fileByPath := map[string]git.FileDiff{}
	for _, file := range files {
		fileByPath[file.Path] = file
	}
	for _, comment := range comments {
		file := fileByPath[comment.Path]
		if (comment.Commit == "" || comment.Commit == subject.Head.Commit) && isAddedLine(file, comment.Line) {
			comment.location = forge.DiffPosition{Path: file.Path, OldPath: file.OldPath, Line: comment.Line}
		}
	}
	return nil
}

func isAddedLine(file git.FileDiff, lineNumber int) bool {
	return !file.Binary && slices.ContainsFunc(file.Hunks, func(hunk git.Hunk) bool {
		return lineNumber >= hunk.Line && lineNumber < hunk.Line+strings.Count(hunk.Text, "\n")
	})
}

// isCheckComplete reports whether the check in key gave a verdict, so that an absent finding is a fixed one.
func (p commentPlan) isCheckComplete(key string) bool {
	checkHash, _, _ := strings.Cut(key, "-")
	return p.isComplete[checkHash]
}

func (c *findingComment) formatHeading() string {
	severity := c.escape(string(c.Severity), 20)
	if c.Blocking {
		severity += blockingSuffix
	}
	return fmt.Sprintf("**%s: %s** (%s)", c.escape(cmp.Or(c.checkName, "check"), 50), c.escape(cmp.Or(c.Rule, "finding"), 100), severity)
}

func (c *findingComment) formatBody() string {
	return fmt.Sprintf("%s%s -->\n%s\n\n%s", findingPrefix, c.key, c.formatHeading(), c.escape(c.Message, 2000))
}

func (c *findingComment) formatListItem() string {
	location := c.escape(c.Path, 300)
	if c.Line > 0 {
		location += fmt.Sprintf(", line %d", c.Line)
	}
	if c.Commit != "" {
		location += " in " + c.escape(c.Commit.Short(), 20)
	}
	return fmt.Sprintf("- %s: %s\n", strings.TrimSpace(c.formatHeading()+" "+location), c.escape(c.Message, 500))
}

// parseCommentKey returns the key in the body of a finding's comment, or "" for any other comment.
func parseCommentKey(body string) (key string, isMarkedFixed bool) {
	rest, isFinding := strings.CutPrefix(body, findingPrefix)
	if !isFinding {
		return "", false
	}
	key, rest, _ = strings.Cut(rest, " -->")
	return key, strings.HasPrefix(strings.TrimSpace(rest), fixedLine)
}

func formatFixedBody(body string) string {
	keyLine, rest, _ := strings.Cut(body, "\n")
	return keyLine + "\n" + fixedLine + "\n\n" + strings.Replace(rest, blockingSuffix+")", ")", 1)
}

// formatSummary returns the summary comment, which lists the incomplete checks and the comments in unthreaded.
func (p commentPlan) formatSummary(head git.ID, unthreaded []*findingComment) string {
	headline := "no findings"
	if findingCount := len(p.comments) + p.omittedCount; findingCount > 0 {
		headline = fmt.Sprintf("%s, of which %d on lines of the diff", text.FormatCount(findingCount, "finding"), len(p.comments)-len(unthreaded))
	} else if len(p.incompleteChecks) > 0 {
		headline = "no verdict yet"
	}
	var summary strings.Builder
	fmt.Fprintf(&summary, "%s\n**Sentinel** at %s: %s.\n\n", summaryPrefix, head.Short(), headline)
	p.writeIntegrityLines(&summary)
	for _, line := range p.incompleteChecks {
		fmt.Fprintf(&summary, "- %s\n", line)
	}
	omittedCount := p.omittedCount
	for _, comment := range unthreaded {
		if summary.Len() > maxSummaryBytes {
			omittedCount++
			continue
		}
		summary.WriteString(comment.formatListItem())
	}
	if omittedCount > 0 {
		fmt.Fprintf(&summary, "\n`sentinel check` shows the other %d.\n", omittedCount)
	}
	return summary.String()
}

func (p commentPlan) writeIntegrityLines(summary *strings.Builder) {
	if len(p.integrityLines) == 0 {
		return
	}
	summary.WriteString("**This change edits its own tests or checks:**\n\n")
	for i, line := range p.integrityLines {
		if summary.Len() > maxIntegrityBytes {
			fmt.Fprintf(summary, "- and %d more\n", len(p.integrityLines)-i)
			break
		}
		fmt.Fprintf(summary, "- %s\n", line)
	}
	summary.WriteString("\n---\n\n")
}
