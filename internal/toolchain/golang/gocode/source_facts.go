package gocode

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"iter"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
)

// sourceFacts holds what a scan extracts from a set of Go files.
type sourceFacts struct {
	Imports       []string
	EmbedPatterns []string
	// GeneratedFiles and ByteOrderMarkFiles are base names.
	GeneratedFiles, ByteOrderMarkFiles []string
}

type sourcePatterns struct{ embedArgument, diagnostic *regexp.Regexp }

var compilePatterns = sync.OnceValue(func() sourcePatterns {
	return sourcePatterns{
		embedArgument: regexp.MustCompile("\"[^\"]*\"|`[^`]*`|\\S+"),
		diagnostic:    regexp.MustCompile(`(?m)^[ \t]*(?:vet: )?((?:[A-Za-z]:)?[^:\n]+\.(?:go|mod|work)):(\d+)(?::\d+)?:?(.*)$`),
	}
})

const byteOrderMark = "\uFEFF"

// loadFacts returns the facts of files from memory or from the cache, or scans them. filesHash is hashEntries(files).
func (t *Tree) loadFacts(files []git.Entry, filesHash string) sourceFacts {
	facts, ok := t.factsByHash[filesHash]
	if ok {
		return facts
	}
	key := cache.NewKey("go facts", filesHash)
	facts, ok = cache.Get[sourceFacts](t.store, key)
	if !ok {
		for _, file := range files {
			if isGoFile(file) {
				facts.scanFile(path.Base(file.Path), t.readFile(file))
			}
		}
		if t.err == nil {
			cache.Put(t.store, key, facts)
		}
	}
	t.factsByHash[filesHash] = facts
	return facts
}

func (f *sourceFacts) scanFile(baseName string, source []byte) {
	// After a syntax error the partial result is used, and the tools report the error.
	file, _ := parser.ParseFile(token.NewFileSet(), baseName, source, parser.ImportsOnly|parser.ParseComments|parser.SkipObjectResolution)
	isIgnoreConstraint := func(comment *ast.Comment) bool { return strings.TrimSpace(comment.Text) == "//go:build ignore" }
	for _, group := range file.Comments {
		// By convention such a file is not built with its package, and it often imports that package.
		if group.Pos() < file.Package && slices.ContainsFunc(group.List, isIgnoreConstraint) {
			return
		}
	}
	if bytes.HasPrefix(source, []byte(byteOrderMark)) {
		f.ByteOrderMarkFiles = append(f.ByteOrderMarkFiles, baseName)
	}
	if ast.IsGenerated(file) {
		f.GeneratedFiles = append(f.GeneratedFiles, baseName)
	}
	for _, spec := range file.Imports {
		if importPath, err := strconv.Unquote(spec.Path.Value); err == nil && !slices.Contains(f.Imports, importPath) {
			f.Imports = append(f.Imports, importPath)
		}
	}
	for _, remainder := range bytes.Split(source, []byte("//go:embed"))[1:] {
		arguments, _, _ := bytes.Cut(remainder, []byte("\n"))
		for _, pattern := range compilePatterns().embedArgument.FindAllString(string(arguments), -1) {
			f.EmbedPatterns = append(f.EmbedPatterns, strings.TrimPrefix(strings.Trim(pattern, "\"`"), "all:"))
		}
	}
}

// scanTokens yields the kind and the literal of each token in source.
func scanTokens(source []byte, mode scanner.Mode) iter.Seq2[token.Token, string] {
	return func(yield func(token.Token, string) bool) {
		var tokenizer scanner.Scanner
		tokenizer.Init(token.NewFileSet().AddFile("", -1, len(source)), source, nil, mode)
		for {
			_, kind, literal := tokenizer.Scan()
			if kind == token.EOF || !yield(kind, literal) {
				return
			}
		}
	}
}

// listEmbeddedEntries returns the files and directories that the //go:embed patterns of the package in dir match.
func (t *Tree) listEmbeddedEntries(dir string, patterns []string) []git.Entry {
	var entries []git.Entry
	for _, pattern := range patterns {
		matches := []git.Entry{{Path: dir}}
		for element := range strings.SplitSeq(pattern, "/") {
			parents := matches
			matches = nil
			for _, parent := range parents {
				for _, child := range t.listEntries(parent.Path) {
					if ok, _ := path.Match(element, path.Base(child.Path)); ok {
						matches = append(matches, child)
					}
				}
			}
		}
		entries = append(entries, matches...)
	}
	return entries
}
