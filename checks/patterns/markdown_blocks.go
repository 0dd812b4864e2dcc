package patterns

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

type blockKind int

const (
	paragraphBlock blockKind = iota
	headingBlock
	listItemBlock
	tableRowBlock
	codeBlock
)

// markdownBlock is a block of a Markdown file. Its text has no list, heading or quote
// marker, includes the wrapped lines, and is empty for a code block.
type markdownBlock struct {
	kind          blockKind
	line, indent  int
	text          string
	isTableHeader bool
}

var (
	listMarkerPattern = compileLazily(`^([-*+•]|\d{1,9}[.)])[\s\x{a0}]+(\[[ xX]\]\s+)?`)
	// underlinePattern matches a setext underline, a thematic break and a table's delimiter row.
	underlinePattern = compileLazily(`^[-=|: *_]*[-=*_][-=|: *_]*$`)
)

// splitBlocks returns the blocks of content, without HTML comments. A line with a
// label always starts a block, even where Markdown would continue a paragraph.
func splitBlocks(content string) []markdownBlock {
	var blocks []markdownBlock
	var terminator string // ends the current code block or comment
	isBlockOpen := false  // whether the next line can continue the last block
	content = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(content)
	for i, rawLine := range strings.Split(content, "\n") {
		block := parseBlockStart(rawLine, i+1)
		line := block.text
		wasBlockOpen := isBlockOpen
		isBlockOpen = false
		switch {
		case terminator != "":
			if strings.HasPrefix(line, terminator) || terminator == "-->" && strings.Contains(line, terminator) {
				terminator = ""
			}
		case line == "":
		case strings.HasPrefix(line, "<!--") && (!strings.Contains(line, "-->") || strings.HasSuffix(line, "-->")):
			if !strings.Contains(line, "-->") {
				terminator = "-->"
			}
		case isCodeFence(line):
			terminator = line[:len(line)-len(strings.TrimLeft(line, line[:1]))]
			blocks = append(blocks, markdownBlock{kind: codeBlock, line: block.line, indent: block.indent})
		case underlinePattern().MatchString(line):
			if wasBlockOpen {
				applyUnderline(&blocks[len(blocks)-1], line)
			}
		case wasBlockOpen && continuesBlock(blocks[len(blocks)-1], block):
			blocks[len(blocks)-1].text += "\n" + line
			isBlockOpen = true
		default:
			blocks = append(blocks, block)
			isBlockOpen = block.kind != headingBlock
		}
	}
	return blocks
}

// parseBlockStart returns the block that rawLine would start.
func parseBlockStart(rawLine string, lineNumber int) markdownBlock {
	const tabWidth = 4
	text := strings.TrimLeftFunc(rawLine, func(c rune) bool { return unicode.IsSpace(c) || c == '>' })
	prefix := rawLine[:len(rawLine)-len(text)]
	block := markdownBlock{line: lineNumber, indent: len(prefix) + (tabWidth-1)*strings.Count(prefix, "\t")}
	switch marker := listMarkerPattern().FindString(text); {
	case marker != "":
		block.kind = listItemBlock
		text = text[len(marker):]
	case strings.HasPrefix(text, "#"):
		block.kind = headingBlock
		text = strings.TrimLeft(text, "#")
	case strings.HasPrefix(text, "|"):
		block.kind = tableRowBlock
		text = text[1:]
	}
	block.text = strings.TrimSpace(text)
	return block
}

func isCodeFence(line string) bool {
	return strings.HasPrefix(line, "~~~") || strings.HasPrefix(line, "```") && !strings.Contains(strings.TrimLeft(line, "`"), "`")
}

// applyUnderline makes block a table header or a setext heading, according to the line below it.
func applyUnderline(block *markdownBlock, underline string) {
	switch {
	case strings.Contains(underline, "|"):
		block.isTableHeader = true
	case block.kind == paragraphBlock:
		block.kind = headingBlock
	}
}

// continuesBlock reports whether next is a wrapped line of previous. In a paragraph, a
// line that starts with a code span is a separate entry unless it continues a message.
func continuesBlock(previous, next markdownBlock) bool {
	const maxBlockBytes = 4 << 10 // bounds the cost of concatenation
	if next.kind != paragraphBlock || previous.kind == tableRowBlock || len(previous.text) > maxBlockBytes || isLabel(next) {
		return false
	}
	if !startsWithCodeSpan(next.text) || previous.kind == listItemBlock {
		return true
	}
	if kind, inlineText := parseLabel(previous); kind != noLabel {
		return strings.Contains(inlineText, "`")
	}
	lastRune, _ := utf8.DecodeLastRuneInString(previous.text)
	return unicode.IsLetter(lastRune) || lastRune == ','
}

const labelKeyword = "forbidden"

type labelKind int

const (
	noLabel labelKind = iota
	// ruleLabel introduces rules, as "Forbidden:" and "## Forbidden calls" do.
	ruleLabel
	// qualifiedLabel has a condition that a text rule cannot express, as "Forbidden in tests:" does.
	qualifiedLabel
)

var (
	ruleLabelPattern      = compileLazily(`^((the following|these)( \pL+)? (is|are) )?(strictly )?forbidden( \pL+)?$`)
	qualifiedLabelPattern = compileLazily(`^forbidden\b|\b(is|are) (strictly )?forbidden\b`)
)

func isLabel(block markdownBlock) bool {
	kind, _ := parseLabel(block)
	return kind != noLabel
}

// parseLabel classifies the text that starts block, and returns the text after the label.
func parseLabel(block markdownBlock) (kind labelKind, inlineText string) {
	label := block.text
	isDelimited := false
	for _, delimiter := range []string{":", "：", "|", " - ", "–", "—"} {
		if prefix, _, ok := strings.Cut(label, delimiter); ok {
			label = prefix
			inlineText = block.text[len(prefix)+len(delimiter):]
			isDelimited = true
		}
	}
	if prefix, _, ok := strings.Cut(label, "`"); ok {
		if !strings.HasSuffix(strings.TrimSpace(prefix), "**") {
			return noLabel, ""
		}
		label = prefix
		inlineText = block.text[len(prefix):]
	}
	label = strings.ToLower(label)
	if !strings.Contains(label, labelKeyword) || strings.ContainsAny(label, "<~") {
		return noLabel, ""
	}
	words := strings.FieldsFunc(label, func(c rune) bool { return !unicode.IsLetter(c) })
	phrase := strings.Join(words, " ")
	switch {
	case strings.Contains(label, "403"), !isDelimited && strings.HasSuffix(label, "."): // the HTTP status, or a sentence
		return noLabel, ""
	case ruleLabelPattern().MatchString(phrase):
		return ruleLabel, inlineText
	case (isDelimited || block.kind == headingBlock) && qualifiedLabelPattern().MatchString(phrase):
		return qualifiedLabel, inlineText
	}
	return noLabel, ""
}
