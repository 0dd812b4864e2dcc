package profile

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
)

func isGeneratedGoFile(files git.Files, name string) bool {
	if path.Ext(name) != ".go" {
		return false
	}
	content, _ := files.Read(name) // An unreadable file does not parse, so it is counted.
	file, err := parser.ParseFile(token.NewFileSet(), name, content, parser.PackageClauseOnly|parser.ParseComments)
	return err == nil && ast.IsGenerated(file)
}

// ListNewlyGeneratedFiles returns the paths of the existing Go files to which diff adds a "Code generated" header.
// They count towards coverage until the header has landed. files is any view of the repository.
func ListNewlyGeneratedFiles(files git.Files, diff []git.FileDiff) []string {
	addsHeader := func(hunk git.Hunk) bool { return strings.Contains(hunk.Text, "// Code generated ") }
	var paths []string
	for _, file := range diff {
		if file.OldID == "" || path.Ext(file.Path) != ".go" || !slices.ContainsFunc(file.Hunks, addsHeader) {
			continue
		}
		baseVersion := files.WithDiff([]git.FileDiff{{Path: file.Path, Mode: file.OldMode, ID: file.OldID}})
		if !isGeneratedGoFile(baseVersion, file.Path) {
			paths = append(paths, file.Path)
		}
	}
	return paths
}
