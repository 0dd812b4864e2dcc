// Package shell analyses shell scripts without running them. It is the only package that depends on the shell parser.
package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/sentinel-gate/sentinel/internal/text"
)

// Join quotes each of words and returns them as one command line.
func Join(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = text.QuoteShellWord(word)
	}
	return strings.Join(quoted, " ")
}

// parseScript parses source in the Bash dialect, which is a superset of POSIX sh.
func parseScript(source string) (*syntax.File, error) {
	return syntax.NewParser().Parse(strings.NewReader(source), "")
}

// sliceSource returns the text of node as source has it, with its quotes.
func sliceSource(source string, node syntax.Node) string {
	return source[node.Pos().Offset():node.End().Offset()]
}

// unquoteParts returns the text of a word's parts without quotes. ok is false if a part needs expansion.
// If allowCurrentDir is true, a leading expansion of the current directory is returned as ".".
func unquoteParts(parts []syntax.WordPart, allowCurrentDir bool) (unquoted string, ok bool) {
	for _, part := range parts {
		var partText string
		switch part := part.(type) {
		case *syntax.Lit:
			partText, ok = unescapeLiteral(part.Value), true
		case *syntax.SglQuoted:
			partText, ok = part.Value, !part.Dollar || !strings.Contains(part.Value, `\`)
		case *syntax.DblQuoted:
			partText, ok = unquoteParts(part.Parts, allowCurrentDir)
		default:
			partText, ok = ".", allowCurrentDir && unquoted == "" && isCurrentDir(part)
		}
		if !ok {
			return "", false
		}
		unquoted += partText
	}
	return unquoted, true
}

func unescapeLiteral(literal string) string {
	if !strings.Contains(literal, `\`) {
		return literal
	}
	return strings.NewReplacer(`\ `, " ", `\"`, `"`, `\$`, "$").Replace(literal)
}

// isCurrentDir reports whether part expands to the working directory or to the root of the repository.
func isCurrentDir(part syntax.WordPart) bool {
	switch part := part.(type) {
	case *syntax.ParamExp:
		return part.Param != nil && part.Param.Value == "PWD"
	case *syntax.CmdSubst:
		var printed strings.Builder
		if err := syntax.NewPrinter().Print(&printed, part); err != nil {
			return false
		}
		return slices.Contains([]string{"$(pwd)", "$(git rev-parse --show-toplevel)"}, printed.String())
	}
	return false
}
