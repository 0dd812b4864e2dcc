package gocode

import (
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// fileOutline holds the parts of a Go file that can affect its importers. It omits formatting and comments inside functions.
type fileOutline struct {
	// isOpaque is true if the file does not parse or uses cgo.
	isOpaque bool
	// header is the text through the package clause, including build constraints.
	header  string
	imports []string
	// declarations is the text of all declarations but plain functions. These can affect code that does not refer to them.
	declarations string
	// functionText maps a function or method name to its normalized text.
	functionText map[string]string
	// referrers maps an identifier to the names of the declarations that use it.
	referrers map[string][]string
}

// parseOutline returns the outline of entry, or an empty outline if it is absent or not a Go file.
func (t *Tree) parseOutline(entry git.Entry) fileOutline {
	if entry.ID == "" || !isGoFile(entry) {
		return fileOutline{}
	}
	source := t.readFile(entry)
	file, err := parser.ParseFile(token.NewFileSet(), entry.Path, source, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return fileOutline{isOpaque: true}
	}
	sliceSource := func(start, end token.Pos) []byte { return source[start-file.FileStart : end-file.FileStart] }
	outline := fileOutline{
		header:       string(sliceSource(file.FileStart, file.Name.End())),
		functionText: map[string]string{}, referrers: map[string][]string{},
	}
	var declarations strings.Builder
	declarations.WriteString(file.Doc.Text()) // The package comment can deprecate the package.
	for _, spec := range file.Imports {
		outline.imports = append(outline.imports, string(sliceSource(spec.Pos(), spec.End())))
		outline.isOpaque = outline.isOpaque || spec.Path.Value == `"C"`
	}
	previousEnd := file.Name.End()
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			docStart := decl.Pos()
			if decl.Doc != nil {
				docStart = decl.Doc.Pos()
			}
			names := append(listFunctionLiteralTargets(decl), decl.Name)
			functionText := string(sliceSource(docStart, decl.Pos())) + normalizeCode(sliceSource(decl.Pos(), decl.End()))
			for _, name := range names {
				outline.functionText[name.Name] += functionText
			}
			if decl.Recv != nil { // A method signature determines which interfaces the receiver implements.
				declarations.WriteString(normalizeCode(sliceSource(decl.Pos(), decl.Type.End())))
			}
			outline.addReferences(decl, names...)
		case *ast.GenDecl:
			if decl.Tok != token.IMPORT {
				declarations.WriteString(strings.TrimSpace(string(sliceSource(previousEnd, decl.End()))))
			}
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.ValueSpec:
					outline.addReferences(spec, spec.Names...)
				case *ast.TypeSpec:
					outline.addReferences(spec, spec.Name)
				}
			}
		}
		previousEnd = decl.End()
	}
	outline.declarations = declarations.String()
	return outline
}

// listFunctionLiteralTargets returns the variables and fields to which function assigns a
// function literal. The printf analyzer attaches the literal's facts to them.
func listFunctionLiteralTargets(function *ast.FuncDecl) []*ast.Ident {
	var names []*ast.Ident
	for node := range ast.Preorder(function) {
		assignment, ok := node.(*ast.AssignStmt)
		if !ok {
			continue
		}
		for i, value := range assignment.Rhs {
			if _, isLiteral := value.(*ast.FuncLit); !isLiteral || i >= len(assignment.Lhs) {
				continue
			}
			switch target := assignment.Lhs[i].(type) {
			case *ast.Ident:
				names = append(names, target)
			case *ast.SelectorExpr:
				names = append(names, target.Sel)
			}
		}
	}
	return names
}

// addReferences records declaredNames as referrers of every identifier in decl.
func (o *fileOutline) addReferences(decl ast.Node, declaredNames ...*ast.Ident) {
	for node := range ast.Preorder(decl) {
		if identifier, ok := node.(*ast.Ident); ok {
			for _, declared := range declaredNames {
				o.referrers[identifier.Name] = append(o.referrers[identifier.Name], declared.Name)
			}
		}
	}
}

// normalizeCode returns the tokens of code without whitespace and comments, except nolint directives.
func normalizeCode(code []byte) string {
	var normalized strings.Builder
	for kind, literal := range scanTokens(code, scanner.ScanComments) {
		if kind != token.COMMENT || strings.Contains(literal, "nolint") {
			normalized.WriteString(kind.String() + literal + "\x00")
		}
	}
	return normalized.String()
}
