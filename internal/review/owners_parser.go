package review

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/hmarr/codeowners"

	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

// sectionHeadingPattern matches a section heading in GitLab's syntax, such as ^[Docs][2] @writers.
var sectionHeadingPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\^?)\[([^\]]*)\](?:\[([^\]]*)\])?(.*)`)
})

// ownersParser contains the state of parsing one CODEOWNERS file.
type ownersParser struct {
	isGitea  bool
	sections []*ownersSection

	// These are set by the last section heading.
	currentSection *ownersSection
	defaultOwners  []string
	approvalCount  int
}

// parseOwners parses a CODEOWNERS file. Like a forge, it skips an invalid line; each adds a notice.
func parseOwners(source ownersSource) ownersFile {
	lines := text.SplitLines(strings.ReplaceAll(source.content, "\u00a0", " "))
	defaultSection := &ownersSection{isRequired: true}
	parser := ownersParser{
		isGitea:  strings.HasPrefix(source.path, ".gitea/") || (source.forge == policies.Gitea && !strings.HasPrefix(source.path, ".")),
		sections: []*ownersSection{defaultSection}, currentSection: defaultSection, approvalCount: 1,
	}
	parseLine := parser.parseGitHubLine
	if usesGitLabSyntax(source, lines) {
		parseLine = parser.parseGitLabLine
	}
	var file ownersFile
	for i, line := range lines {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		if err := parseLine(line); err != nil {
			file.notices = append(file.notices, fmt.Sprintf("%s:%d is skipped: %v", source.path, i+1, err))
		}
	}
	file.sections = slices.DeleteFunc(parser.sections, func(s *ownersSection) bool { return !s.isRequired || len(s.rules) == 0 })
	return file
}

// usesGitLabSyntax decides by the file's directory, or else by the policy's forge or a section heading in lines.
func usesGitLabSyntax(source ownersSource, lines []string) bool {
	if strings.HasPrefix(source.path, ".") {
		return strings.HasPrefix(source.path, ".gitlab/")
	}
	return source.forge == policies.GitLab || slices.ContainsFunc(lines, func(line string) bool {
		match := sectionHeadingPattern().FindStringSubmatch(strings.TrimSpace(line))
		return match != nil && (match[4] == "" || match[4][0] <= ' ') // [Dd]ocs is a pattern, not a heading
	})
}

func (p *ownersParser) parseGitHubLine(line string) error {
	pattern, ownersText := splitOwnersLine(line)
	if p.isGitea && pattern[0] != '!' {
		if matcher := compileGiteaPattern(pattern); matcher != nil {
			ownersText, _, _ = strings.Cut(ownersText, "#")
			matchers := []pathMatcher{matcher, compileGlob(pattern)}
			p.addRule(&ownersRule{matchers: matchers, owners: strings.Fields(ownersText), approvalCount: 1})
			return nil
		}
	}
	pattern, err := normalizePattern(pattern)
	if err != nil {
		return err
	}
	if pattern == "/" { // the library would panic
		return errors.New("/ matches no file; write * for all of them")
	}
	anyOwner := codeowners.OwnerMatchFunc(func(name string) (codeowners.Owner, error) { return codeowners.Owner{Value: name}, nil })
	encodedLine := strings.NewReader(encodePattern(pattern) + ownersText)
	parsedRules, err := codeowners.ParseFile(encodedLine, codeowners.WithOwnerMatchers([]codeowners.OwnerMatcher{anyOwner}))
	if err != nil {
		return errors.Unwrap(err) // without the library's line number
	}
	for _, parsedRule := range parsedRules {
		matcher := func(filePath string) bool {
			matches, _ := parsedRule.Match(encodeSpecialCharacters(filePath)) // a parsed rule cannot fail
			return matches
		}
		rule := &ownersRule{matchers: []pathMatcher{matcher, compileExtendedGlob(pattern)}, approvalCount: 1}
		for _, owner := range parsedRule.Owners {
			rule.owners = append(rule.owners, owner.Value)
		}
		p.addRule(rule)
	}
	return nil
}

func (p *ownersParser) addRule(rule *ownersRule) {
	p.currentSection.rules = append(p.currentSection.rules, rule)
}

func (p *ownersParser) parseGitLabLine(line string) error {
	if match := sectionHeadingPattern().FindStringSubmatch(line); match != nil {
		p.startSection(strings.TrimSpace(match[2]), match[1] == "")
		approvalCount, _ := strconv.Atoi(strings.TrimSpace(match[3])) // a value that is not a number counts as 1
		p.approvalCount = max(approvalCount, 1)
		p.defaultOwners = parseGitLabOwners(match[4])
		return nil
	}
	if strings.HasPrefix(strings.TrimPrefix(line, "^"), "[") {
		return errors.New("the name of the section does not end in ]")
	}
	line, isExclusion := strings.CutPrefix(line, "!")
	pattern, ownersText := splitOwnersLine(line)
	pattern, err := normalizePattern(pattern)
	if err != nil {
		return err
	}
	glob, isRooted := strings.CutPrefix(strings.NewReplacer("{", `\{`, "}", `\}`).Replace(pattern), "/")
	if !isRooted {
		glob = "**/" + glob
	}
	if glob == "" || strings.HasSuffix(glob, "/") {
		glob += "**/*"
	} else if !isExclusion && !strings.HasSuffix(glob, "*") { // GitLab's examples name a directory without the trailing slash
		glob += "{,/**/*}"
	}
	if !doublestar.ValidatePattern(glob) {
		return errors.New("the pattern is not valid")
	}
	matcher := func(filePath string) bool { return doublestar.MatchUnvalidated(glob, filePath) }
	rule := &ownersRule{matchers: []pathMatcher{matcher}, owners: parseGitLabOwners(ownersText), approvalCount: p.approvalCount}
	if isExclusion {
		p.currentSection.exclusions = append(p.currentSection.exclusions, rule)
		return nil
	}
	if len(rule.owners) == 0 {
		rule.owners = p.defaultOwners
	}
	ownersText, _, _ = strings.Cut(ownersText, "#")
	if len(rule.owners) == 0 && strings.TrimSpace(ownersText) != "" {
		return errors.New("an owner must be an @name or an email address")
	}
	rule.matchers = append(rule.matchers, compileExtendedGlob(pattern))
	p.addRule(rule)
	return nil
}

// startSection makes the section with the given name, compared without case, the current one.
func (p *ownersParser) startSection(name string, isRequired bool) {
	index := slices.IndexFunc(p.sections, func(s *ownersSection) bool { return strings.EqualFold(s.name, name) })
	if index < 0 {
		index = len(p.sections)
		p.sections = append(p.sections, &ownersSection{name: name})
	}
	p.currentSection = p.sections[index]
	p.currentSection.isRequired = p.currentSection.isRequired || isRequired
}

// parseGitLabOwners returns the accounts, groups and email addresses in ownersText, up to a comment.
func parseGitLabOwners(ownersText string) []string {
	ownersText, _, _ = strings.Cut(ownersText, "#")
	words := strings.Fields(strings.ReplaceAll(ownersText, ",", " "))
	return slices.DeleteFunc(words, func(word string) bool { return !strings.Contains(word, "@") })
}

// splitOwnersLine splits line at its first unescaped space or tab.
func splitOwnersLine(line string) (pattern, ownersText string) {
	end := strings.IndexAny(strings.ReplaceAll(line, `\ `, "__")+" ", " \t")
	return line[:end], line[end:]
}

// encodeSpecialCharacters replaces each character that forges accept in a path and the codeowners library rejects with
// its bits, written as parentheses. It is applied to both patterns and paths, so they still match.
func encodeSpecialCharacters(path string) string {
	var encoded strings.Builder
	for _, character := range path {
		if character < utf8.RuneSelf && !strings.ContainsRune("!$%&',:;=[]^{}~", character) {
			encoded.WriteRune(character)
		} else {
			encoded.WriteString(strings.NewReplacer("0", "(", "1", ")").Replace(fmt.Sprintf("%021b", character)))
		}
	}
	return encoded.String()
}

// encodePattern applies encodeSpecialCharacters to pattern. A negation or a section heading is left as it is, and so stays invalid.
func encodePattern(pattern string) string {
	if strings.IndexAny(pattern, "![^") == 0 {
		return pattern
	}
	return encodeSpecialCharacters(strings.NewReplacer(`\[`, "[", `\]`, "]").Replace(pattern))
}
