package complexity

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"reflect"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/fzipp/gocyclo"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
)

// maxFileBytes is the size of the largest Go file that is measured. A syntax tree
// takes many times the memory of its source.
const maxFileBytes = 4 << 20

// goFunction is one version of a Go function.
type goFunction struct {
	path, name    string
	line          int
	firstLine     string
	complexity    int
	headPath      string // the path of the file in the head tree
	hunkNumber    int    // the 1-based number of the hunk that contains the first line, or 0
	textHash      uint64 // the hash of the source text
	structureHash uint64 // the hash of the sequence of statement types
}

// sourceFile is one version of a file.
type sourceFile struct {
	functions   []*goFunction
	isGenerated bool
	skipReason  string // why a Go file was not measured
}

// readVersions parses the base and head versions of the file in diff.
func readVersions(in *checks.Input, diff git.FileDiff) (base, head sourceFile, err error) {
	if diff.ID == diff.OldID {
		return base, head, nil
	}
	base, err = readSourceFile(in.Repo, git.Entry{Path: diff.OldPath, Mode: diff.OldMode, ID: diff.OldID}, true)
	if err != nil {
		return base, head, err
	}
	head, err = readSourceFile(in.Repo, git.Entry{Path: diff.Path, Mode: diff.Mode, ID: diff.ID}, diff.OldID == "" || base.isGenerated)
	if err != nil {
		return sourceFile{}, sourceFile{}, err
	}
	base.assignHunks(diff, func(hunk git.Hunk) (int, int) { return hunk.OldLine, hunk.OldCount })
	head.assignHunks(diff, func(hunk git.Hunk) (int, int) { return hunk.Line, strings.Count(hunk.Text, "\n") })
	return base, head, nil
}

// assignHunks sets headPath and hunkNumber of each function. getLineRange selects the base or the head side of
// a hunk.
func (s sourceFile) assignHunks(diff git.FileDiff, getLineRange func(git.Hunk) (firstLine, lineCount int)) {
	var hunkNumber, firstLine, lineCount int
	for _, function := range s.functions {
		for ; firstLine+lineCount <= function.line && hunkNumber < len(diff.Hunks); hunkNumber++ {
			firstLine, lineCount = getLineRange(diff.Hunks[hunkNumber])
		}
		function.headPath = diff.Path
		if firstLine <= function.line && function.line < firstLine+lineCount {
			function.hunkNumber = hunkNumber
		}
	}
}

// readSourceFile parses entry. It ignores a "Code generated" header unless canBeGenerated is true.
func readSourceFile(repo *git.Repo, entry git.Entry, canBeGenerated bool) (sourceFile, error) {
	if entry.ID == "" || !entry.Mode.IsRegular() || path.Ext(entry.Path) != ".go" || strings.Contains("/"+entry.Path, "/testdata/") {
		return sourceFile{}, nil
	}
	object, err := repo.Read(string(entry.ID))
	if err != nil {
		return sourceFile{}, err
	}
	data := object.Data
	fileSet := token.NewFileSet()
	header, _ := parser.ParseFile(fileSet, "", data, parser.PackageClauseOnly|parser.ParseComments)
	if canBeGenerated && ast.IsGenerated(header) {
		return sourceFile{isGenerated: true}, nil
	}
	if len(data) > maxFileBytes {
		return sourceFile{skipReason: fmt.Sprintf("it is larger than the limit of %d MiB", maxFileBytes>>20)}, nil
	}
	tree, err := parser.ParseFile(fileSet, "", data, parser.SkipObjectResolution)
	if err != nil {
		//nolint:nilerr // the lint check reports syntax errors
		return sourceFile{skipReason: "one of its versions is not valid Go, at " + err.Error()}, nil
	}
	var source sourceFile
	getNodeText := func(node ast.Node) []byte { return data[node.Pos()-tree.FileStart : node.End()-tree.FileStart] }
	addFunction := func(name string, node ast.Node) {
		firstLine, _, _ := bytes.Cut(data[node.Pos()-tree.FileStart:], []byte("\n"))
		source.functions = append(source.functions, &goFunction{
			path:          entry.Path,
			name:          name,
			line:          fileSet.PositionFor(node.Pos(), false).Line,
			firstLine:     string(firstLine[:min(len(firstLine), 1<<10)]),
			complexity:    gocyclo.Complexity(node),
			textHash:      xxhash.Sum64(getNodeText(node)),
			structureHash: hashStructure(node),
		})
	}
	for _, decl := range tree.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			name := decl.Name.Name
			if decl.Recv.NumFields() > 0 {
				receiver, _, _ := strings.Cut(string(getNodeText(decl.Recv.List[0].Type)), "[")
				name = "(" + receiver + ")." + name
			}
			addFunction(name, decl)
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				if spec, ok := spec.(*ast.ValueSpec); ok && len(spec.Values) == len(spec.Names) {
					for i, value := range spec.Values {
						if literal, ok := value.(*ast.FuncLit); ok {
							addFunction(spec.Names[i].Name, literal)
						}
					}
				}
			}
		}
	}
	return source, nil
}

func hashStructure(function ast.Node) uint64 {
	digest := xxhash.New()
	for node := range ast.Preorder(function) {
		if _, ok := node.(ast.Stmt); ok {
			_, _ = digest.WriteString(reflect.TypeOf(node).String())
		}
	}
	return digest.Sum64()
}
