package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/sentinel-gate/sentinel/internal/text"
)

// ListRequiredPrograms returns the programs that source is certain to look up in PATH or by an absolute path.
// It stops at the first command that can skip, define, install or locate a later one. An invalid source has none.
func ListRequiredPrograms(source string) []string {
	file, err := parseScript(source)
	if err != nil {
		return nil
	}
	var collector programCollector
	syntax.Walk(file, collector.visitNode)
	return collector.programs
}

type programCollector struct {
	programs []string
	stopped  bool
}

// visitNode is the callback for syntax.Walk.
func (c *programCollector) visitNode(node syntax.Node) bool {
	if c.stopped {
		return false
	}
	switch node := node.(type) {
	case *syntax.Stmt: // a command that redirects stderr may be probing for the program
		c.stopped = slices.ContainsFunc(node.Redirs, func(r *syntax.Redirect) bool { return r.N != nil || r.Op == syntax.RdrAll })
	case *syntax.BinaryCmd:
		if node.Op == syntax.OrStmt {
			syntax.Walk(node.X, c.visitNode)
			c.stopped = true
		}
	case *syntax.CallExpr:
		c.stopped = slices.ContainsFunc(node.Assigns, canSetPath)
		if !c.stopped && len(node.Args) > 0 {
			c.addProgram(node.Args[0].Lit())
			c.stopped = canAffectLaterCommands(node)
		}
		return false
	case *syntax.DeclClause:
		c.stopped = slices.ContainsFunc(node.Args, canSetPath)
		return false
	case *syntax.Block, *syntax.Subshell:
	case syntax.Command:
		c.stopped = true
	}
	return !c.stopped
}

// addProgram records name, unless it needs expansion or is a relative path.
func (c *programCollector) addProgram(name string) {
	isLiteral := name != "" && !strings.ContainsAny(name, patternCharacters)
	isRelativePath := strings.Contains(name, "/") && !path.IsAbs(name)
	if isLiteral && !isRelativePath && !slices.Contains(c.programs, name) {
		c.programs = append(c.programs, name)
	}
}

func canSetPath(assignment *syntax.Assign) bool {
	return assignment.Name == nil || assignment.Name.Value == "PATH"
}

// canAffectLaterCommands reports whether call can determine if later commands run, or where their programs are found.
func canAffectLaterCommands(call *syntax.CallExpr) bool {
	name := call.Args[0].Lit()
	isInstallVerb := func(arg *syntax.Word) bool { return text.IsOneOf(arg.Lit(), "install i ci add sync build") }
	return name == "" || strings.Contains(name, "/") ||
		text.IsOneOf(name, ". source eval alias exit exec return test [ command type which hash sh bash make") ||
		slices.ContainsFunc(call.Args[1:], isInstallVerb)
}
