package shell

import (
	"cmp"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/sentinel-gate/sentinel/internal/text"
)

const (
	// posixShells take a command line after -c.
	posixShells = "sh bash dash ksh zsh"
	// scriptInterpreters run the file that an argument names. A version number can follow the name.
	scriptInterpreters = posixShells + " . source fish pwsh python node tsx ts-node deno bun ruby perl php lua Rscript java go uv awk jq make"
	// commandWrappers run the program that follows their options.
	commandWrappers = "env exec command nice nohup time timeout xargs npx poetry pipenv bundle"
)

// ScriptPath is a word of a command line that is executed if it names a file.
type ScriptPath struct {
	Path       string // relative to the directory that the command line starts in
	IsBareName bool   // the word has no "/" or ".", so it can also be a subcommand such as "run"
}

// Relocation specifies the script paths that RelocateScripts rewrites, and their new root.
type Relocation struct {
	RootVariable string                // the environment variable that holds the new root directory
	ConfigDir    string                // any word that names a file below this directory counts as a script path
	Filter       func(ScriptPath) bool // selects the paths to rewrite
}

// RelocateScripts returns source with each selected script path prefixed by relocation.RootVariable. A script path is a
// local relative path that is run as a program, is passed to an interpreter, or lies below relocation.ConfigDir.
func RelocateScripts(source string, relocation Relocation) (string, error) {
	return relocation.rewriteSource(source, ".")
}

// rewriteSource implements RelocateScripts for a command line that starts in dir.
func (r Relocation) rewriteSource(source, dir string) (string, error) {
	file, err := parseScript(source)
	if err != nil {
		return "", err
	}
	replacements := map[*syntax.Word]string{}
	relocateWord := func(word *syntax.Word) {
		name := unquotePath(word)
		if _, isReplaced := replacements[word]; isReplaced || name == "" || path.IsAbs(name) {
			return
		}
		script := ScriptPath{Path: path.Join(dir, name), IsBareName: !strings.ContainsAny(name, "/.")}
		if script.Path != "." && filepath.IsLocal(script.Path) && r.Filter(script) {
			replacements[word] = `"$` + r.RootVariable + `"/` + text.QuoteShellWord(script.Path)
		}
	}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.Word:
			if strings.HasPrefix(path.Clean(unquotePath(node)), r.ConfigDir+"/") {
				relocateWord(node)
			}
		case *syntax.CallExpr:
			if len(node.Args) == 2 && unquotePath(node.Args[0]) == "cd" {
				dir = path.Join(dir, cmp.Or(unquotePath(node.Args[1]), ".."))
			}
			candidates, inlineScript := findExecutedWords(node.Args)
			for _, word := range candidates {
				relocateWord(word)
			}
			if inlineScript == nil {
				continue
			}
			original := unquotePath(inlineScript)
			if rewritten, err := r.rewriteSource(original, dir); err == nil && rewritten != original {
				replacements[inlineScript] = text.QuoteShellWord(rewritten)
			}
		}
	}
	byDescendingOffset := func(a, b *syntax.Word) int { return cmp.Compare(b.Pos().Offset(), a.Pos().Offset()) }
	for _, word := range slices.SortedFunc(maps.Keys(replacements), byDescendingOffset) {
		source = source[:word.Pos().Offset()] + replacements[word] + source[word.End().Offset():]
	}
	return source, nil
}

// findExecutedWords returns those words of a simple command that can name the file it executes.
// inlineScript is the argument of a shell's -c option, or nil.
func findExecutedWords(words []*syntax.Word) (candidates []*syntax.Word, inlineScript *syntax.Word) {
	isWrapped, interpreter := false, ""
	for i, word := range words {
		name := unquotePath(word)
		program := cmp.Or(strings.TrimRight(path.Base(name), "0123456789."), name)
		isInterpreted, isOption := interpreter != "", strings.HasPrefix(name, "-")
		switch {
		case !isInterpreted && text.IsOneOf(program, commandWrappers):
			isWrapped = true
		case !isInterpreted && text.IsOneOf(program, scriptInterpreters):
			interpreter = program
			if strings.Contains(name, "/") {
				candidates = append(candidates, word)
			}
		case text.IsOneOf(interpreter, posixShells) && isOption && strings.HasSuffix(name, "c") && name[1] != '-' && i+1 < len(words):
			return candidates, words[i+1]
		case (isWrapped || isInterpreted) && (isOption || strings.Contains(name, "=")):
		case strings.Contains(name, "/"), isInterpreted && (name == "" || path.Ext(name) != ""):
			return append(candidates, word), nil
		case isInterpreted:
			candidates = append(candidates, word) // a subcommand, an option's value, or a script with a bare name
		case !isWrapped:
			return candidates, nil
		}
	}
	return candidates, nil
}

// unquotePath returns the text of word, or "" if it expands anything other than the current directory.
func unquotePath(word *syntax.Word) string {
	unquoted, _ := unquoteParts(word.Parts, true)
	return unquoted
}
