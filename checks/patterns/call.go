package patterns

import (
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"strings"
)

// callArgument is the text of one argument of a call, and its offset in the file.
type callArgument struct {
	text   string
	offset int
}

// parseCall returns the arguments of the call whose function name ends at offset i, and the text after the
// call. The call may span several lines. In Ruby and Perl, the parentheses are optional.
func (l *sourceLine) parseCall(i int) (args []callArgument, suffix string) {
	offset := l.offset + i
	text := l.content[offset:min(offset+maxContextBytes, len(l.content))]
	openOffset := len(text) - len(strings.TrimLeft(text, " "))
	if !strings.HasPrefix(text[openOffset:], "(") {
		if openOffset == 0 || l.language.family != rubyFamily && l.language.family != posixFamily {
			return nil, ""
		}
		openOffset = 0
		text = l.getTextAfter(i)
		for _, end := range []string{"#", ";", "}", " if ", " unless ", " while ", " until "} {
			text, _, _ = strings.Cut(text, end)
		}
		text += ")"
	}
	depth := 0
	start := openOffset + 1
	for j := start; j < len(text); j++ {
		switch c := text[j]; {
		case c == '"' || c == '\'':
			end, _ := (&tokenSyntax{close: string(c)}).findEnd(text, j+1)
			j = end - 1
		case c == '(' || c == '[' || c == '{':
			depth++
		case depth > 0 && (c == ')' || c == ']' || c == '}'):
			depth--
		case depth == 0 && (c == ',' || c == ')'):
			if arg := strings.TrimLeft(text[start:j], " \t\r\n"); arg != "" {
				args = append(args, callArgument{strings.TrimSpace(arg), offset + j - len(arg)})
			}
			start = j + 1
			if c == ')' {
				return args, strings.TrimSpace(text[start:])
			}
		}
	}
	return args, "" // the last argument exceeds maxContextBytes, as a callback may
}

// parseReceiver returns the identifier before the ".", "::" or "->" that precedes offset i.
func (l *sourceLine) parseReceiver(i int) (name string, isQualified bool) {
	before := l.getTextBefore(i)
	for _, separator := range []string{".", "::", "->"} {
		before, isQualified = strings.CutSuffix(before, separator)
		if isQualified {
			return before[len(strings.TrimRightFunc(before, func(c rune) bool { return c < 0x80 && isWordByte(byte(c)) })):], true
		}
	}
	return "", false
}

var (
	keywordArgumentPattern = compileLazily(`^\w+ ?[=:] ?([^=:])`)
	numberSuffixPattern    = compileLazily(`\b(\d[\d_.]*?)_?([LlfF]|[uif](32|64))\b`)
	rubyDurationPattern    = compileLazily(`\b(\d[\d_.]*)\.(second|minute|hour)s?\b`)
)

// evaluateConstant returns the numeric value of arg, if it is a constant expression. Arithmetic syntax is
// similar in all supported languages, so the Go parser is used after normalizing the literals.
func (l *sourceLine) evaluateConstant(arg callArgument) (float64, bool) {
	text := arg.text
	evaluator := constantEvaluator{sourceLine: l}
	if l.language.family != goFamily {
		text = strings.ReplaceAll(keywordArgumentPattern().ReplaceAllString(text, "$1"), "::", ".")
		text = rubyDurationPattern().ReplaceAllString(numberSuffixPattern().ReplaceAllString(text, "$1"), "($1*$2)")
	}
	expr, err := parser.ParseExprFrom(token.NewFileSet(), "", text, parser.SkipObjectResolution)
	if err != nil {
		return 0, false
	}
	evaluator.resolveIdentifier = func(name *ast.Ident) *ast.Ident {
		return l.loadGoFile().findIdentifier(arg.offset + int(name.Pos()) - 1)
	}
	value := evaluator.evaluateExpression(expr)
	if value.Kind() != constant.Int && value.Kind() != constant.Float {
		return 0, false
	}
	number, _ := constant.Float64Val(value)
	return number, true
}
