package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Script is a command line for sh, with the words and variables that it refers to.
type Script struct {
	Line      string
	TakesArgs bool     // Line expands "$@"
	Words     []string // the words that need no expansion
	Variables []string // the names of the parameters that Line expands
}

// ReplacePlaceholders replaces each word of source that equals one of placeholders, quoted or not, with "$@".
// The caller then passes file names as arguments, so that they are never parsed as shell text.
func ReplacePlaceholders(source string, placeholders ...string) (Script, error) {
	file, err := parseScript(source)
	if err != nil {
		return Script{}, err
	}
	var script Script
	var copiedOffset uint
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.ParamExp:
			if node.Param != nil {
				script.Variables = append(script.Variables, node.Param.Value)
				script.TakesArgs = script.TakesArgs || node.Param.Value == "@"
			}
		case *syntax.Word:
			word := trimQuotes(sliceSource(source, node))
			if start := node.Pos().Offset(); slices.Contains(placeholders, word) && start >= copiedOffset {
				script.Line += source[copiedOffset:start] + `"$@"`
				script.TakesArgs = true
				copiedOffset = node.End().Offset()
			} else if !strings.ContainsAny(word, "$`\n") {
				script.Words = append(script.Words, word)
			}
		}
	}
	script.Line += source[copiedOffset:]
	return script, nil
}

// trimQuotes removes one pair of matching quotes from the ends of word.
func trimQuotes(word string) string {
	if len(word) > 1 && strings.ContainsAny(word[:1], `"'`) && word[0] == word[len(word)-1] {
		return word[1 : len(word)-1]
	}
	return word
}
