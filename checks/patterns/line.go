package patterns

import (
	"iter"
	"slices"
	"strings"
)

// tokenKind classifies a byte as code, comment or string.
type tokenKind byte

const (
	codeToken tokenKind = iota
	commentToken
	stringToken
)

// maxContextBytes limits the text that a rule inspects on each side of a keyword, so that the scan stays
// linear on a line with many keywords.
const maxContextBytes = 256

// sourceLine is one line of a file, without its line terminator.
type sourceLine struct {
	*sourceFile
	number, offset int
	text           string
	kinds          []tokenKind // parallel to the bytes of text
	// enclosingTokenLine is the number of the line that opened the comment or string in which this line starts, or
	// 0.
	enclosingTokenLine int
}

func (l *sourceLine) getTextBefore(i int) string { return l.text[max(i-maxContextBytes, 0):i] }
func (l *sourceLine) getTextAfter(i int) string  { return l.text[i:min(i+maxContextBytes, len(l.text))] }

// findTokenStart returns the start of the run of same-kind bytes that contains offset i, at most
// maxContextBytes earlier.
func (l *sourceLine) findTokenStart(i int) int {
	limit := max(i-maxContextBytes, 0)
	for i > limit && l.kinds[i-1] == l.kinds[i] {
		i--
	}
	return i
}

// iterateLines yields the lines of the file. The yielded value is reused, so it is valid only until the next
// iteration.
func (f *sourceFile) iterateLines() iter.Seq[*sourceLine] {
	return func(yield func(*sourceLine) bool) {
		var isOpeningByte [256]bool
		for _, syntax := range f.language.tokens {
			isOpeningByte[syntax.open[0]] = true
		}
		line := &sourceLine{sourceFile: f}
		var openToken *tokenSyntax
		for rawLine := range strings.Lines(f.content) {
			line.number++
			line.text = strings.TrimRight(rawLine, "\r\n")
			line.kinds = slices.Grow(line.kinds[:0], len(line.text))[:len(line.text)]
			clear(line.kinds)
			start := 0
			if openToken != nil {
				var isClosed bool
				start, isClosed = openToken.findEnd(line.text, 0)
				line.markRange(0, start, openToken.kind)
				if isClosed {
					openToken = nil
				}
			}
			newToken := line.classifyTokens(start, &isOpeningByte)
			if !yield(line) {
				return
			}
			if newToken != nil {
				openToken = newToken
				line.enclosingTokenLine = line.number
			} else if openToken == nil {
				line.enclosingTokenLine = 0
			}
			line.offset += len(rawLine)
		}
	}
}

// classifyTokens marks the comments and strings from offset i, and returns the syntax of the token that is
// still open at the end of the line, or nil.
func (l *sourceLine) classifyTokens(i int, isOpeningByte *[256]bool) *tokenSyntax {
	for ; i < len(l.text); i++ {
		if l.text[i] == '\\' {
			i++
			continue
		}
		if !isOpeningByte[l.text[i]] {
			continue
		}
		for j := range l.language.tokens {
			syntax := &l.language.tokens[j]
			if !syntax.opensAt(l.text, i) {
				continue
			}
			end, isClosed := syntax.findEnd(l.text, i+len(syntax.open))
			if !isClosed && !syntax.isMultiline { // an apostrophe or a division operator
				break
			}
			l.markRange(i, end, syntax.kind)
			if !isClosed {
				return syntax
			}
			i = end - 1
			break
		}
	}
	return nil
}

func (l *sourceLine) markRange(start, end int, kind tokenKind) {
	for i := start; i < end; i++ {
		l.kinds[i] = kind
	}
}

func (s *tokenSyntax) opensAt(text string, i int) bool {
	if !strings.HasPrefix(text[i:], s.open) {
		return false
	}
	before := text[:i]
	if s.precedingChars != "" && !strings.Contains(s.precedingChars, " ") {
		before = strings.TrimRight(before, " ")
	}
	return s.precedingChars == "" || before == "" || strings.IndexByte(s.precedingChars, before[len(before)-1]) >= 0
}

// findEnd returns the offset after the first closing delimiter from offset i, or the length of text.
func (s *tokenSyntax) findEnd(text string, i int) (end int, isClosed bool) {
	if s.close == "" {
		return len(text), true
	}
	for ; i < len(text); i++ {
		if text[i] == '\\' && !s.isRaw {
			i++
		} else if text[i] == s.close[0] && strings.HasPrefix(text[i:], s.close) {
			return i + len(s.close), true
		}
	}
	return len(text), false
}
