package patterns

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/policies"
)

const maxRulesPerFile = 10_000

// The messages of the notices for Markdown text that defines no rule.
const (
	emptyLabelMessage = "this Forbidden label yields no rule: write Forbidden: and then each text in backticks, on the line or in a list"
	emptyItemMessage  = "this entry under Forbidden yields no rule: start it with the forbidden text in backticks"
)

var errInvalidCodeSpan = errors.New("expected the forbidden text between two backticks, as in Forbidden: `fmt.Println(` (use the logger)")

// markdownParser collects the rules and notices of one Markdown file.
type markdownParser struct {
	path   string
	result ruleFile
}

// parseMarkdownRules returns a text rule for each code span that directly follows a
// "Forbidden" label, or starts an entry of the list or table below the label.
func parseMarkdownRules(path, content string) (ruleFile, error) {
	if !strings.Contains(strings.ToLower(content), labelKeyword) {
		return ruleFile{}, nil
	}
	parser := markdownParser{path: path}
	blocks := splitBlocks(content)
	for i, block := range blocks {
		kind, inlineText := parseLabel(block)
		if kind == noLabel {
			continue
		}
		ruleCount := len(parser.result.rules)
		noticeCount := len(parser.result.notices)
		if kind == ruleLabel {
			if err := parser.parseSection(block, inlineText, blocks[i+1:]); err != nil {
				return ruleFile{}, problem.Usagef("%s:%d: %w", path, block.line, err)
			}
		}
		if len(parser.result.rules) > maxRulesPerFile {
			return ruleFile{}, problem.Usagef("%s:%d: the file has more than the limit of %d rules", path, block.line, maxRulesPerFile)
		}
		isSectionTitle := block.kind == headingBlock && i+1 < len(blocks) && isLabel(blocks[i+1])
		if len(parser.result.rules) == ruleCount && !isSectionTitle {
			parser.result.notices = parser.result.notices[:noticeCount]
			parser.addNotice(block.line, emptyLabelMessage)
		}
	}
	return parser.result, nil
}

// parseSection adds the rules in inlineText or, if it only introduces a list, those in the following blocks.
func (p *markdownParser) parseSection(label markdownBlock, inlineText string, following []markdownBlock) error {
	if label.kind != tableRowBlock {
		inlineText = strings.TrimRight(inlineText, `\ `) // a hard line break
	}
	rules, err := parseRuleEntry(p.path, inlineText)
	if err != nil {
		return err
	}
	p.result.rules = append(p.result.rules, rules...)
	introducesEntries := !strings.ContainsFunc(inlineText, unicode.IsLetter) || strings.HasSuffix(inlineText, ":") ||
		label.kind == headingBlock || label.isTableHeader
	if len(rules) == 0 && introducesEntries {
		p.parseEntries(selectEntries(label, following))
	}
	return nil
}

// parseEntries adds the rules of each entry, and a notice for each entry without one.
func (p *markdownParser) parseEntries(entries []markdownBlock) {
	var parent *markdownBlock // the last list item that defined a rule; the blocks nested in it are its explanation
	for i, entry := range entries {
		if entry.isTableHeader || parent != nil && entry.indent > parent.indent {
			continue
		}
		parent = nil
		rules, err := parseRuleEntry(p.path, entry.text)
		isGroupTitle := i+1 < len(entries) && entries[i+1].indent > entry.indent && !strings.Contains(entry.text, "`")
		switch {
		case err == nil && len(rules) > 0:
			p.result.rules = append(p.result.rules, rules...)
			if entry.kind == listItemBlock {
				parent = &entries[i]
			}
		case !isGroupTitle:
			p.addNotice(entry.line, emptyItemMessage)
		}
	}
}

func (p *markdownParser) addNotice(line int, message string) {
	notice := checks.Finding{Rule: "no-rule", Severity: policies.Info, Path: p.path, Line: line, Message: message}
	p.result.notices = append(p.result.notices, notice)
}

// alternativesPattern matches an introduction to permitted alternatives, which are not rules.
var alternativesPattern = compileLazily(`(?i)\b(allowed|instead|prefer|except)`)

// selectEntries returns the blocks at the start of following that belong to label: one
// list, one table, or a series of paragraphs that start with a code span.
func selectEntries(label markdownBlock, following []markdownBlock) []markdownBlock {
	if label.kind == headingBlock && len(following) > 0 {
		first := following[0]
		isIntroduction := first.kind == paragraphBlock && !startsWithCodeSpan(first.text) && !isLabel(first)
		if isIntroduction && !alternativesPattern().MatchString(first.text) {
			following = following[1:]
		}
	}
	for i, block := range following {
		first := following[0]
		isNested := first.kind == listItemBlock && block.indent > first.indent
		switch {
		case isLabel(block),
			block.kind == headingBlock,
			label.kind == listItemBlock && block.indent <= label.indent,
			label.kind == tableRowBlock && !label.isTableHeader,
			i > 0 && block.isTableHeader,
			!isNested && (block.kind != first.kind || block.kind == codeBlock),
			!isNested && block.kind == paragraphBlock && !startsWithCodeSpan(block.text):
			return following[:i]
		}
	}
	return following
}

func startsWithCodeSpan(text string) bool { return strings.HasPrefix(trimMarkup(text), "`") }

// trimMarkup removes leading white space, emphasis and symbols such as emoji.
func trimMarkup(text string) string {
	return strings.TrimLeftFunc(text, func(c rune) bool {
		return unicode.IsSpace(c) || unicode.In(c, unicode.So, unicode.Mn) || strings.ContainsRune(`*_\`, c)
	})
}

// parseRuleEntry returns a rule for each code span in the enumeration that starts
// entry. The remainder of entry is the rules' message.
func parseRuleEntry(path, entry string) (policies.Rules, error) {
	var literals []string
	remainder := entry
	for next := trimMarkup(entry); strings.HasPrefix(next, "`") && len(literals) <= maxRulesPerFile; next = trimSeparator(remainder) {
		delimiter := next[:len(next)-len(strings.TrimLeft(next, "`"))]
		literal, suffix, isClosed := strings.Cut(next[len(delimiter):], delimiter)
		if !isClosed || strings.TrimSpace(literal) == "" || strings.Contains(literal, "\n") {
			return nil, errInvalidCodeSpan
		}
		if strings.HasPrefix(literal, " ") && strings.HasSuffix(literal, " ") { // CommonMark strips one space of padding
			literal = literal[1 : len(literal)-1]
		}
		literals = append(literals, literal)
		remainder = strings.TrimLeft(suffix, "*_")
	}
	advice := strings.Trim(strings.Join(strings.Fields(remainder), " "), " -–—:,;.|")
	if strings.HasPrefix(advice, "(") && strings.HasSuffix(advice, ")") {
		advice = advice[1 : len(advice)-1]
	}
	var rules policies.Rules
	for _, literal := range literals {
		message := strings.TrimSuffix("`"+literal+"` is forbidden by "+path+": "+advice, ": ")
		rules = append(rules, policies.Rule{ID: deriveRuleID(literal), Text: literal, Message: message})
	}
	return rules, nil
}

// trimSeparator removes the punctuation and conjunction between two code spans of an enumeration.
func trimSeparator(text string) string {
	text = trimMarkup(strings.TrimLeft(text, ",/& \t\n"))
	conjunctions := []string{"and/or", "or", "and"}
	if i := slices.IndexFunc(conjunctions, func(word string) bool { return strings.HasPrefix(text, word) }); i >= 0 {
		text = text[len(conjunctions[i]):]
	}
	return trimMarkup(text)
}

// deriveRuleID returns the id of the rule for literal: "fmt.Println(" becomes no-fmt-println.
func deriveRuleID(literal string) string {
	words := strings.FieldsFunc(strings.ToLower(literal), func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) })
	return "no-" + cmp.Or(strings.Join(words, "-"), "symbols")
}
