package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/sentinel-gate/sentinel/internal/text"
)

// Call is a simple command.
type Call struct {
	AssignedVariables []string // the names in the assignments before Words
	Words             []Word   // empty if the command consists of assignments
}

// Word is a word of a Call.
type Word struct {
	Text        string // the unquoted text; empty unless IsLiteral
	IsLiteral   bool   // the word needs no expansion
	IsArguments bool   // the word is exactly "$@"
}

// ListCalls returns every simple command of source, including those in conditionals, pipelines and substitutions.
// ok is false if source is invalid, or if the shell itself could read files or repeat commands: source has a glob,
// a loop, a function, or a redirection to anything but a descriptor, "$@", /dev/null or /dev/stderr.
func ListCalls(source string) (calls []Call, ok bool) {
	file, err := parseScript(source)
	if err != nil {
		return nil, false
	}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.CallExpr:
			calls = append(calls, newCall(node))
		case *syntax.Redirect:
			target := newWord(node.Word)
			if node.Op != syntax.DplOut && !target.IsArguments && !text.IsOneOf(target.Text, "/dev/null /dev/stderr") {
				return nil, false
			}
		case *syntax.Word:
			if slices.ContainsFunc(node.Parts, hasPatternCharacters) {
				return nil, false
			}
		case *syntax.BinaryCmd, *syntax.Block, *syntax.Subshell, *syntax.IfClause:
		case syntax.Command:
			return nil, false
		}
	}
	return calls, true
}

func newCall(node *syntax.CallExpr) Call {
	var call Call
	for _, assignment := range node.Assigns {
		call.AssignedVariables = append(call.AssignedVariables, assignment.Name.Value)
	}
	for _, word := range node.Args {
		call.Words = append(call.Words, newWord(word))
	}
	return call
}

func newWord(node *syntax.Word) Word {
	unquoted, isLiteral := unquoteParts(node.Parts, false)
	return Word{Text: unquoted, IsLiteral: isLiteral, IsArguments: isQuotedArguments(node)}
}

// patternCharacters start a glob, a brace expansion, a tilde expansion or an escape in an unquoted word.
const patternCharacters = `*?[{~\`

// hasPatternCharacters reports whether part is unquoted and has one of patternCharacters. The command "[" is exempt.
func hasPatternCharacters(part syntax.WordPart) bool {
	literal, ok := part.(*syntax.Lit)
	return ok && literal.Value != "[" && strings.ContainsAny(literal.Value, patternCharacters)
}

// isQuotedArguments reports whether word is exactly "$@".
func isQuotedArguments(word *syntax.Word) bool {
	if len(word.Parts) != 1 {
		return false
	}
	quoted, ok := word.Parts[0].(*syntax.DblQuoted)
	if !ok || len(quoted.Parts) != 1 {
		return false
	}
	parameter, ok := quoted.Parts[0].(*syntax.ParamExp)
	return ok && parameter.Short && parameter.Param.Value == "@"
}
