package main

import (
	"os"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"mvdan.cc/sh/v3/syntax"
)

// Each command's help has an example, and each example is a command line that parses.
func TestHelpExamples(t *testing.T) {
	a := &app{stdout: os.Stdout, stderr: os.Stderr}
	model, err := newParser(a, listCommands())
	if err != nil {
		t.Fatal(err)
	}
	for _, node := range model.Model.Leaves(false) {
		var examples [][]string
		for line := range strings.Lines(node.Detail) {
			if strings.HasPrefix(line, "  ") {
				examples = append(examples, extractSentinelArguments(t, line)...)
			}
		}
		if len(examples) == 0 {
			t.Errorf("the help of %s has no example", node.Path())
		}
		for _, args := range examples {
			if err := parseCommandLine(a, args); err != nil {
				t.Errorf("the help of %s has the example %q: %v", node.Path(), args, err)
			}
		}
	}
}

// parseCommandLine parses args without running the command.
func parseCommandLine(a *app, args []string) error {
	parser, err := newParser(a, listCommands())
	if err != nil {
		return err
	}
	trace, err := kong.Trace(parser, args)
	if err != nil {
		return err
	}
	return trace.Error
}

// extractSentinelArguments returns the arguments of each call of sentinel in a line of shell.
func extractSentinelArguments(t *testing.T, line string) (calls [][]string) {
	script, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		t.Errorf("%q: %v", line, err)
		return nil
	}
	syntax.Walk(script, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 && call.Args[0].Lit() == "sentinel" {
			var args []string
			for _, word := range call.Args[1:] {
				args = append(args, strings.Trim(line[word.Pos().Offset():word.End().Offset()], `'"`))
			}
			calls = append(calls, args)
		}
		return true
	})
	return calls
}
