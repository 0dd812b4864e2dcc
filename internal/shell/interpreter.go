package shell

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/sentinel-gate/sentinel/internal/text"
)

// MaxScriptBytes is the size of the longest script that an Interpreter analyses.
const MaxScriptBytes = 1 << 20

// An Interpreter calls Handler.ReportLimit when a script exceeds one of these.
const (
	maxDepth = 24
	maxWords = 200_000
	// maxBracketDepth bounds the parser's recursion and the cost of expanding nested substitutions.
	maxBracketDepth = 500
)

// Handler receives the effects that an Interpreter finds in a script, and models the programs that the script runs.
// Any string that it receives can contain UnknownMarkers.
type Handler interface {
	// RunCommand is called for each simple command, with its expanded words and its standard input.
	RunCommand(words []string, stdin string)
	// WriteFiles is called with the targets of each output redirection.
	WriteFiles(names ...string)
	// SetVariable is called before each assignment.
	SetVariable(name, value string)
	// UnsetVariables is called with the variables that a declaration removes from the environment.
	UnsetVariables(names ...string)
	// LookupInherited returns the value of a variable that the script has not set.
	LookupInherited(name string) string
	// PredictOutput returns what program prints when it is run with args, or Computed.
	PredictOutput(program string, args []string) string
	// ReportSyntaxError is called with a script that is neither valid Bash nor valid Zsh.
	ReportSyntaxError(source string)
	// ReportLimit is called with a description of the limit that the script exceeds. IsDone must then return true.
	ReportLimit(description string)
	// IsDone reports whether the Interpreter should stop.
	IsDone() bool
}

// Interpreter evaluates a script symbolically. It visits every statement, reachable or not, and executes nothing.
type Interpreter struct {
	Dir    string   // the working directory at the current statement
	Params []string // the positional parameters from $1; nil if they are unknown

	handler   Handler
	variables map[string]string
	functions map[string]*function
	aliases   map[string]string
	depth     int
	wordCount int
}

type function struct {
	body      *syntax.Stmt
	wasCalled bool
}

// NewInterpreter returns an Interpreter that starts in dir and reports to handler.
func NewInterpreter(dir string, handler Handler) *Interpreter {
	return &Interpreter{
		Dir:       dir,
		handler:   handler,
		variables: map[string]string{},
		functions: map[string]*function{},
		aliases:   map[string]string{},
	}
}

// RunTopLevel evaluates source, and then each function that it defines without calling:
// a persistent shell can call that function from a later script. It panics on syntax that the expander does not support.
func (in *Interpreter) RunTopLevel(source string) {
	if len(source) > MaxScriptBytes || measureBracketDepth(source) > maxBracketDepth {
		in.handler.ReportLimit("a command this long")
		return
	}
	in.RunScript(source, "")
	for _, name := range slices.Sorted(maps.Keys(in.functions)) {
		if definition := in.functions[name]; !definition.wasCalled {
			in.walkNode(definition.body, "")
		}
	}
}

func measureBracketDepth(source string) int {
	depth, maxSeen := 0, 0
	for i := range len(source) {
		switch source[i] {
		case '(', '{':
			depth++
			maxSeen = max(maxSeen, depth)
		case ')', '}':
			depth = max(depth-1, 0)
		}
	}
	return maxSeen
}

// RunScript evaluates source in the current scope, with stdin as its standard input. A Handler calls it for eval and sh -c.
func (in *Interpreter) RunScript(source, stdin string) {
	for _, dialect := range []syntax.LangVariant{syntax.LangBash, syntax.LangZsh} {
		if file, err := syntax.NewParser(syntax.Variant(dialect)).Parse(strings.NewReader(source), ""); err == nil {
			in.RunNested(func() { in.walkNode(file, stdin) })
			return
		}
	}
	in.handler.ReportSyntaxError(source)
}

// RunNested calls evaluate one level deeper, unless that exceeds maxDepth or the handler is done.
func (in *Interpreter) RunNested(evaluate func()) {
	in.depth++
	if in.depth > maxDepth {
		in.handler.ReportLimit("commands nested this deep")
	} else if !in.handler.IsDone() {
		evaluate()
	}
	in.depth--
}

// RunSubprocess calls evaluate and then restores Dir and Params, which a child process cannot change in its parent.
func (in *Interpreter) RunSubprocess(evaluate func()) {
	dir, params := in.Dir, in.Params
	evaluate()
	in.Dir, in.Params = dir, params
}

// DefineAlias makes later commands that start with name expand to value.
func (in *Interpreter) DefineAlias(name, value string) { in.aliases[name] = value }

// SetVariable reports an assignment to the handler and records it.
func (in *Interpreter) SetVariable(name, value string) {
	in.handler.SetVariable(name, value)
	// Either assignment can be the one that runs, so a value that overwrites a possible option becomes unknown.
	previous, isSet := in.variables[name]
	if isSet && previous != value && (MayBeAnyOption(previous) || strings.Contains(" "+previous, " -")) {
		value = Computed
	}
	in.variables[name] = value
}

// CountWord counts word towards maxWords, and once more for every 32 bytes of it.
func (in *Interpreter) CountWord(word string) {
	in.wordCount += 1 + len(word)/32
	if in.wordCount > maxWords {
		in.handler.ReportLimit("a command this long")
	}
}

// walkNode evaluates every statement below root.
func (in *Interpreter) walkNode(root syntax.Node, stdin string) {
	syntax.Walk(root, func(node syntax.Node) bool {
		if in.handler.IsDone() {
			return false
		}
		switch node := node.(type) {
		case *syntax.Stmt:
			in.runStatement(node, stdin)
		case *syntax.Subshell:
			in.runSubshell(node.Stmts, stdin)
		case *syntax.CmdSubst:
			in.runSubshell(node.Stmts, stdin)
		default:
			return true
		}
		return false
	})
}

func (in *Interpreter) runSubshell(statements []*syntax.Stmt, stdin string) {
	in.RunSubprocess(func() {
		for _, stmt := range statements {
			in.RunNested(func() { in.runStatement(stmt, stdin) })
		}
	})
}

func (in *Interpreter) runStatement(stmt *syntax.Stmt, stdin string) {
	in.CountWord("")
	for _, redirect := range stmt.Redirs {
		in.walkNode(redirect, "")
		if strings.Contains(redirect.Op.String(), ">") {
			in.handler.WriteFiles(in.expandFields(redirect.Word)...)
		}
	}
	stdin = in.resolveStdin(stmt, stdin)
	switch command := stmt.Cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		in.walkNode(command, "")
		for _, assignment := range command.Assigns {
			in.runAssignment(assignment)
		}
		in.runCall(in.expandFields(command.Args...), stdin)
	case *syntax.DeclClause:
		in.walkNode(command, "")
		in.runDeclaration(command)
	case *syntax.BinaryCmd:
		in.walkNode(command.X, stdin)
		if command.Op == syntax.Pipe || command.Op == syntax.PipeAll {
			stdin = in.predictOutput(command.X)
		}
		in.walkNode(command.Y, stdin)
	case *syntax.ForClause:
		in.runLoop(command, stdin)
	case *syntax.FuncDecl:
		if command.Name == nil || in.functions[command.Name.Value] != nil {
			in.walkNode(command.Body, "")
		} else {
			in.functions[command.Name.Value] = &function{body: command.Body}
		}
	default:
		in.walkNode(command, stdin)
	}
}

func (in *Interpreter) runLoop(loop *syntax.ForClause, stdin string) {
	in.walkNode(loop.Loop, "")
	variable, items := "", []string{Computed}
	if iterator, ok := loop.Loop.(*syntax.WordIter); ok && iterator.Name != nil {
		variable = iterator.Name.Value
		if fields := in.expandFields(iterator.Items...); len(fields) > 0 {
			items = fields
		}
	}
	for i, item := range items {
		if i > 0 && strings.Trim(item+items[0], "0123456789") == "" {
			continue // the first iteration represents every numeric item
		}
		in.variables[variable] = item
		for _, stmt := range loop.Do {
			in.walkNode(stmt, stdin)
		}
	}
}

func (in *Interpreter) runAssignment(assignment *syntax.Assign) {
	if assignment.Name == nil {
		return
	}
	name := assignment.Name.Value
	var value strings.Builder
	if assignment.Append {
		value.WriteString(in.variables[name])
		delete(in.variables, name)
	}
	if assignment.Array == nil {
		value.WriteString(in.expandLiteral(assignment.Value))
	} else {
		for _, element := range assignment.Array.Elems {
			if element.Value != nil {
				value.WriteString(arraySeparator + strings.Join(in.expandFields(element.Value), arraySeparator))
			}
		}
	}
	in.SetVariable(name, value.String())
}

func (in *Interpreter) runDeclaration(declaration *syntax.DeclClause) {
	isUnexport := false
	for _, arg := range declaration.Args {
		switch {
		case !arg.Naked:
			in.runAssignment(arg)
		case arg.Name != nil && isUnexport:
			in.handler.UnsetVariables(arg.Name.Value)
		case arg.Name == nil:
			for _, word := range in.expandFields(arg.Value) {
				isUnexport = isUnexport || text.IsOneOf(word, "-n +x")
				if name, value, ok := strings.Cut(word, "="); ok {
					in.SetVariable(name, value)
				}
			}
		}
	}
}

// runCall evaluates the function or alias that words[0] names, if any, and then passes words to the handler.
// The definition is removed while it is evaluated, which stops recursion.
func (in *Interpreter) runCall(words []string, stdin string) {
	if len(words) == 0 {
		return
	}
	name := words[0]
	if definition := in.functions[name]; definition != nil {
		definition.wasCalled = true
		delete(in.functions, name)
		callerParams := in.Params
		in.Params = words[1:]
		in.RunNested(func() { in.walkNode(definition.body, stdin) })
		in.Params = callerParams
		in.functions[name] = definition
	} else if alias, ok := in.aliases[name]; ok {
		delete(in.aliases, name)
		in.RunScript(alias+" "+Join(words[1:]), stdin)
		in.aliases[name] = alias
	}
	in.handler.RunCommand(words, stdin)
}
