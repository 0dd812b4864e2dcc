package ticket

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// markdownLine is a trimmed line of a ticket. For a heading, text excludes the markup.
type markdownLine struct {
	text         string
	headingLevel int // 0 if the line is not a heading
	inCodeBlock  bool
}

// parseLines splits content into lines, after removing its front matter and HTML comments.
func parseLines(content string) []markdownLine {
	headingPattern := regexp.MustCompile(`^ {0,3}(#{1,6})\s+(.*?)[\s#]*$`)
	content = regexp.MustCompile(`(?s)<!--.*?-->`).ReplaceAllString(removeFrontMatter(content), "")
	var lines []markdownLine
	openFence := ""
	for rawLine := range strings.SplitSeq(content, "\n") {
		line := markdownLine{text: strings.TrimSpace(rawLine), inCodeBlock: openFence != ""}
		heading := headingPattern.FindStringSubmatch(rawLine)
		switch {
		case line.inCodeBlock:
			if strings.HasPrefix(line.text, openFence) {
				openFence = ""
			}
		case strings.HasPrefix(line.text, "```"), strings.HasPrefix(line.text, "~~~"):
			infoString := strings.TrimLeft(line.text, line.text[:1])
			openFence = strings.TrimSuffix(line.text, infoString)
			line.inCodeBlock = true
		case heading != nil:
			line.text = heading[2]
			line.headingLevel = len(heading[1])
		case isSetextUnderline(line.text, lines):
			lines[len(lines)-1].headingLevel = 1 + strings.Count(line.text[:1], "-")
			line.text = ""
		}
		lines = append(lines, line)
	}
	return lines
}

func removeFrontMatter(content string) string {
	rest, hasOpening := strings.CutPrefix(content, "---\n")
	_, body, hasClosing := strings.Cut(rest, "\n---\n")
	if hasOpening && hasClosing {
		return body
	}
	return content
}

// isSetextUnderline reports whether text is a run of = or - that follows a one-line paragraph in previousLines.
func isSetextUnderline(text string, previousLines []markdownLine) bool {
	count := len(previousLines)
	if count == 0 || len(text) < 3 || (strings.Trim(text, "=") != "" && strings.Trim(text, "-") != "") {
		return false
	}
	lastLine := previousLines[count-1]
	return lastLine.text != "" && lastLine.headingLevel == 0 && (count == 1 || previousLines[count-2].text == "")
}

// ExtractTitle returns the first non-empty line outside a code block, or "Untitled".
func ExtractTitle(content string) string {
	for _, line := range parseLines(content) {
		if line.text != "" && !line.inCodeBlock {
			return line.text
		}
	}
	return "Untitled"
}

// ListSignOffProblems describes each of sections that is missing from content, is empty or has no sign-off line.
func ListSignOffProblems(content string, sections []string) []string {
	lines := parseLines(content)
	var problems []string
	for _, section := range sections {
		namePattern := regexp.MustCompile(`(?i)^[\d.)\s*_]*` + regexp.QuoteMeta(section) + `[*_:\s]*$`)
		start := slices.IndexFunc(lines, func(line markdownLine) bool { return line.headingLevel > 0 && namePattern.MatchString(line.text) })
		if start < 0 {
			problems = append(problems, fmt.Sprintf("it has no section %q", section))
			continue
		}
		hasContent, hasSignOff := scanSection(lines[start+1:], lines[start].headingLevel, sections)
		if !hasContent {
			problems = append(problems, fmt.Sprintf("%q is empty", section))
		} else if !hasSignOff {
			problems = append(problems, fmt.Sprintf("%q has no sign-off", section))
		}
	}
	return problems
}

// scanSection reads lines up to the next heading that is at headingLevel or above, or that names one of sections.
func scanSection(lines []markdownLine, headingLevel int, sections []string) (hasContent, hasSignOff bool) {
	signOffPattern := regexp.MustCompile(`(?i)^(?:[-*+] (?:\[x\] )?)?[*_]*signed[- ]off(?:[- ]by[*_]*:?|[*_]*:)[*_]*\s+([\pL@].*)`)
	placeholderPattern := regexp.MustCompile(`(?i)^(?:no|not|none|nobody|name|pending|tbd|todo)\b`)
	for _, line := range lines {
		namesSection := slices.ContainsFunc(sections, func(section string) bool { return strings.EqualFold(section, line.text) })
		if line.headingLevel > 0 && (line.headingLevel <= headingLevel || namesSection) {
			break
		}
		if match := signOffPattern.FindStringSubmatch(line.text); match != nil && !line.inCodeBlock {
			hasSignOff = hasSignOff || !placeholderPattern.MatchString(match[1])
		} else if line.text != "" {
			hasContent = true
		}
	}
	return hasContent, hasSignOff
}
