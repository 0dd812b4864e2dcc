package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Command is the assignments and words of a simple command as they are written, with their quotes.
type Command []string

// String returns the command as shell text.
func (c Command) String() string { return strings.Join(c, " ") }

// SplitSequence splits source into the simple commands that newlines, ";" and "&&" separate.
// ok is false if source is invalid or uses anything else, such as a pipe, a redirection or a conditional.
func SplitSequence(source string) (commands []Command, ok bool) {
	file, err := parseScript(source)
	if err != nil {
		return nil, false
	}
	var appendStatement func(*syntax.Stmt) bool
	appendStatement = func(stmt *syntax.Stmt) bool {
		if stmt.Negated || stmt.Background || len(stmt.Redirs) > 0 {
			return false
		}
		switch node := stmt.Cmd.(type) {
		case *syntax.BinaryCmd:
			return node.Op == syntax.AndStmt && appendStatement(node.X) && appendStatement(node.Y)
		case *syntax.CallExpr:
			var command Command
			for _, assignment := range node.Assigns {
				command = append(command, sliceSource(source, assignment))
			}
			for _, word := range node.Args {
				command = append(command, sliceSource(source, word))
			}
			commands = append(commands, command)
			return true
		}
		return false
	}
	for _, stmt := range file.Stmts {
		if !appendStatement(stmt) {
			return nil, false
		}
	}
	return commands, true
}
