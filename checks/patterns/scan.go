package patterns

import (
	"context"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/policies"
)

// changeScanner applies the rules to the files of one change.
type changeScanner struct {
	in            *checks.Input
	rules         []*compiledRule
	definingPaths map[string]bool        // the files that define a rule
	constants     map[string]goConstants // keyed by directory
	readErr       error                  // the first error from reading a file to resolve constants
}

// ruleHit is a line that matches a rule.
type ruleHit struct {
	rule     *compiledRule
	line     int
	text     string
	isInTest bool
}

// sourceFile is one version of a scanned file.
type sourceFile struct {
	*changeScanner
	path, content string
	language      *language
	// isAdded reports whether the change adds a line. It is nil when all lines are scanned.
	isAdded func(line int) bool
	// File-level analyses, computed on first use.
	goSource    *goFile
	hasConflict *bool
}

// scanAddedLines returns the hits in the lines that diff adds.
func (s *changeScanner) scanAddedLines(ctx context.Context, diff git.FileDiff) ([]ruleHit, error) {
	if diff.Binary || !diff.Mode.IsRegular() {
		return nil, nil
	}
	rules := s.selectRules(diff.Path, func(rule *compiledRule) bool {
		return slices.ContainsFunc(diff.Hunks, func(hunk git.Hunk) bool { return hunk.Text != "" && rule.mayMatch(hunk.Text) })
	})
	if len(rules) == 0 {
		return nil, nil
	}
	var content string
	if diff.Status == git.Added && len(s.in.Upstream) == 0 {
		content = diff.Hunks[0].Text
	} else {
		object, err := s.in.Repo.Read(string(diff.ID))
		if err != nil {
			return nil, err
		}
		content = string(object.Data)
	}
	file := s.newSourceFile(diff.Path, diff.Mode, content)
	isGenerated := file.isGenerated()
	// A notice that the change adds to an existing file exempts nothing. In a merge, it can come from the upstream.
	if isGenerated && diff.OldID != "" && diff.OldMode.IsRegular() && (len(s.in.Upstream) == 0 || addsGeneratedNotice(diff)) {
		object, err := s.in.Repo.Read(string(diff.OldID))
		if err != nil {
			return nil, err
		}
		isGenerated = IsGeneratedFile(diff.OldPath, diff.OldMode, string(object.Data))
	}
	if checks.IsVendored(diff.Path) || isGenerated {
		// The conflict marker rule still applies if the file is not new, because a merge can leave markers in it.
		rules = slices.DeleteFunc(rules, func(rule *compiledRule) bool {
			return !rule.targetsExplicitly(diff.Path) && (rule.id != policies.ConflictMarker || diff.Status == git.Added)
		})
	}
	file.isAdded = newAddedLinePredicate(diff)
	return file.applyRules(ctx, rules)
}

// newAddedLinePredicate returns a function that reports whether diff adds the line lineNumber.
func newAddedLinePredicate(diff git.FileDiff) func(lineNumber int) bool {
	var starts, ends []int
	for _, hunk := range diff.Hunks {
		if hunk.Text != "" {
			starts = append(starts, hunk.Line)
			ends = append(ends, hunk.Line+strings.Count(hunk.Text, "\n"))
		}
	}
	return func(lineNumber int) bool {
		i, exact := slices.BinarySearch(starts, lineNumber)
		return exact || i > 0 && lineNumber < ends[i-1]
	}
}

// selectRules returns the rules that satisfy isSelected and apply to filePath.
func (s *changeScanner) selectRules(filePath string, isSelected func(*compiledRule) bool) []*compiledRule {
	settings := s.in.Policy.Patterns
	var rules []*compiledRule
	for _, rule := range s.rules {
		if isSelected(rule) && rule.paths.IncludesPath(filePath) && !rule.exclude.MatchPath(filePath) && !settings.Exclude.MatchPath(filePath) &&
			(rule.id == policies.ConflictMarker || !s.isExemptRuleFile(filePath)) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// isExemptRuleFile reports whether filePath may quote forbidden text. With Bootstrap set, the change
// can extend patterns.sources, so a file outside the default directory must define a rule to be exempt.
func (s *changeScanner) isExemptRuleFile(filePath string) bool {
	sources := s.in.Policy.Patterns.Sources
	if s.in.IsBootstrap {
		sources = []string{policies.DefaultStandardsDirectory}
	}
	return filePath == policies.File || s.definingPaths[filePath] || isRuleFile(sources, filePath)
}

func (s *changeScanner) newSourceFile(filePath string, mode git.Mode, content string) *sourceFile {
	content = strings.TrimPrefix(content, byteOrderMark)
	return &sourceFile{changeScanner: s, path: filePath, content: content, language: detectLanguage(filePath, mode, content)}
}

func (f *sourceFile) applyRules(ctx context.Context, rules []*compiledRule) ([]ruleHit, error) {
	rules = slices.DeleteFunc(slices.Clone(rules), func(rule *compiledRule) bool { return rule.isCodeOnly && f.language.isProse })
	if len(rules) == 0 {
		return nil, nil
	}
	var hits []ruleHit
	for line := range f.iterateLines() {
		if line.number%4096 == 1 && ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if f.isAdded != nil && !f.isAdded(line.number) {
			continue
		}
		for _, rule := range rules {
			if rule.mayMatch(line.text) && rule.matchLine(line) {
				hits = append(hits, ruleHit{rule, line.number, line.text, rule.warnsInTests && f.isTestCode(line.offset)})
			}
		}
	}
	return hits, nil
}

// isTestCode reports whether offset is in a test file, or in a test module of a Rust file. Such a module ends at
// the first closing brace in column 1, as rustfmt formats it.
func (f *sourceFile) isTestCode(offset int) bool {
	if checks.IsTestPath(f.path) {
		return true
	}
	if !strings.HasSuffix(f.path, ".rs") {
		return false
	}
	moduleStart := strings.LastIndex("\n"+f.content[:offset], "\n#[cfg(test)]\nmod ")
	if moduleStart < 0 {
		return false
	}
	declaration, body, _ := strings.Cut(f.content[moduleStart:offset], "{")
	return !strings.Contains(declaration, ";") && !strings.Contains(body, "\n}")
}

var generatedNoticePattern = compileLazily(
	`(?i)^\W*(@generated\b|(this (file|code) (is|was|has been) )?(auto-?|automatically )generated\b)|` +
		`\bgenerated\b.*\bdo not (edit|modify)\b`)

func addsGeneratedNotice(diff git.FileDiff) bool {
	return slices.ContainsFunc(diff.Hunks, func(hunk git.Hunk) bool { return generatedNoticePattern().MatchString(hunk.Text) })
}

// IsGeneratedFile reports whether content, the file at filePath, has the generated-code notice that exempts it from the rules.
func IsGeneratedFile(filePath string, mode git.Mode, content string) bool {
	var scanner changeScanner
	return scanner.newSourceFile(filePath, mode, content).isGenerated()
}

// isGenerated reports whether the leading comments of the file contain a generated-code notice.
func (f *sourceFile) isGenerated() bool {
	for line := range f.iterateLines() {
		start := len(line.text) - len(strings.TrimLeft(line.text, " \t"))
		if start == len(line.text) {
			continue
		}
		if line.kinds[start] != commentToken || line.offset > 1<<14 {
			break
		}
		if notice := line.getTextAfter(0); containsAny(notice, "enerated", "ENERATED") && generatedNoticePattern().MatchString(notice) {
			return true
		}
	}
	return false
}
