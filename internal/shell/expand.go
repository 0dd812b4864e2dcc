package shell

import (
	"io"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/sentinel-gate/sentinel/internal/text"
)

// environment exposes the variables of an Interpreter as an expand.Environ.
type environment struct{ *Interpreter }

// Get implements expand.Environ.
func (env environment) Get(name string) expand.Variable {
	value, isSet := env.variables[name]
	position, err := strconv.Atoi(name)
	switch {
	case (name == "@" || name == "*") && env.Params != nil:
		return expand.Variable{Set: true, Kind: expand.Indexed, List: env.Params}
	case isSet && strings.Contains(value, arraySeparator):
		return expand.Variable{Set: true, Kind: expand.Indexed, List: strings.Split(value, arraySeparator)[1:]}
	case isSet:
	case err == nil && env.Params != nil:
		if position >= 1 && position <= len(env.Params) {
			value = env.Params[position-1]
		}
	case name == "IFS":
		return expand.Variable{}
	case name == "PWD":
		value = env.Dir
	case name == "SHELL":
		value = "sh"
	case text.IsOneOf(name, "$ ? ! # RANDOM"):
		value = NonOption
	default:
		value = env.handler.LookupInherited(name)
	}
	return expand.Variable{Set: true, Kind: expand.String, Str: value}
}

// Each implements expand.Environ. It lists no variables.
func (environment) Each(func(string, expand.Variable) bool) {}

func (in *Interpreter) newExpandConfig() *expand.Config {
	return &expand.Config{
		Env: environment{in},
		ProcSubst: func(substitution *syntax.ProcSubst) (string, error) {
			if len(substitution.Stmts) == 1 && in.predictOutput(substitution.Stmts[0]) == NonOption {
				return NonOption, nil
			}
			return Computed, nil
		},
		CmdSubst: func(w io.Writer, substitution *syntax.CmdSubst) error {
			output := Computed
			if len(substitution.Stmts) == 1 {
				output = in.predictOutput(substitution.Stmts[0])
			}
			_, err := io.WriteString(w, output)
			return err
		},
	}
}

// expandFields expands words with field splitting. A word that fails to expand becomes Computed.
func (in *Interpreter) expandFields(words ...*syntax.Word) []string {
	var allFields []string
	for _, word := range words {
		if in.handler.IsDone() {
			break
		}
		fields, err := expand.Fields(in.newExpandConfig(), word)
		if err != nil {
			fields = []string{Computed}
		}
		for _, field := range fields {
			in.CountWord(field)
		}
		allFields = append(allFields, fields...)
	}
	return allFields
}

// expandLiteral expands word without field splitting.
func (in *Interpreter) expandLiteral(word *syntax.Word) string {
	value, err := expand.Literal(in.newExpandConfig(), word)
	in.CountWord(value)
	if err != nil || in.handler.IsDone() {
		return Computed
	}
	return value
}

// resolveStdin returns the standard input of stmt: that of its last input redirection, or else pipedInput.
func (in *Interpreter) resolveStdin(stmt *syntax.Stmt, pipedInput string) string {
	stdin := pipedInput
	for _, redirect := range stmt.Redirs {
		switch {
		case redirect.Hdoc != nil:
			document, err := expand.Document(in.newExpandConfig(), redirect.Hdoc)
			if err != nil {
				document = Computed
			}
			stdin = document
		case redirect.Op == syntax.WordHdoc:
			stdin = in.expandLiteral(redirect.Word)
		case redirect.Op == syntax.RdrIn:
			stdin = Computed
		}
	}
	return stdin
}

// predictOutput returns the standard output of stmt. It models echo, printf, cat and pwd, and delegates other programs.
func (in *Interpreter) predictOutput(stmt *syntax.Stmt) string {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok {
		return Computed
	}
	words := in.expandFields(call.Args...)
	if len(words) == 0 {
		return Computed
	}
	program, args := NormalizeProgram(words[0]), words[1:]
	switch {
	case program == "echo":
		for len(args) > 0 && text.IsOneOf(args[0], "-n -e -E") {
			args = args[1:]
		}
		return strings.ReplaceAll(strings.Join(args, " "), `\n`, "\n")
	case program == "printf" && len(args) > 0 && !IsOption(args[0]) && strings.Count(args[0], "%") == strings.Count(args[0], "%s"):
		output, consumedCount, err := expand.Format(&expand.Config{}, args[0], args[1:])
		if err != nil {
			return Computed
		}
		return strings.Join(append([]string{output}, args[min(1+consumedCount, len(args)):]...), "\n")
	case program == "cat" && len(args) == 0:
		return in.resolveStdin(stmt, Computed)
	case program == "pwd":
		return in.Dir
	}
	return in.handler.PredictOutput(program, args)
}
