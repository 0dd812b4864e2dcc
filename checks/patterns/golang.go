package patterns

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"strings"
)

// maxParseBytes is the size of the largest Go file that is parsed to resolve named constants.
const maxParseBytes = 2 << 20

// goFile holds the imports and identifiers of a Go source file.
type goFile struct {
	*sourceFile
	timeImportName string // the local name of the time package
	usesFakeClock  bool   // the file imports testing/synctest, in which a sleep returns immediately
	packageName    string
	identifiers    map[int]*ast.Ident // keyed by byte offset
}

// goConstants maps "package.name" to the expression of each top-level constant in a directory.
type goConstants map[string]ast.Expr

func (f *sourceFile) loadGoFile() *goFile {
	if f.goSource != nil {
		return f.goSource
	}
	f.goSource = &goFile{sourceFile: f, timeImportName: "time"}
	// On a syntax error, the parser still returns the declarations before it.
	tree, _ := parser.ParseFile(token.NewFileSet(), "", f.content[:min(len(f.content), 1<<16)], parser.ImportsOnly)
	f.goSource.packageName = tree.Name.Name
	for _, spec := range tree.Imports {
		switch {
		case spec.Path.Value == `"time"` && spec.Name != nil:
			f.goSource.timeImportName = spec.Name.Name
		case strings.HasSuffix(spec.Path.Value, `/synctest"`):
			f.goSource.usesFakeClock = true
		}
	}
	return f.goSource
}

// findIdentifier returns the identifier at offset, with file-level object resolution, or nil.
func (g *goFile) findIdentifier(offset int) *ast.Ident {
	if g.identifiers == nil && len(g.content) <= maxParseBytes {
		g.identifiers = map[int]*ast.Ident{}
		tree, _ := parser.ParseFile(token.NewFileSet(), "", g.content, 0)
		for node := range ast.Preorder(tree) {
			if name, ok := node.(*ast.Ident); ok {
				g.identifiers[int(name.Pos()-tree.FileStart)] = name
			}
		}
	}
	return g.identifiers[offset]
}

// findDefinition returns the expression that defines the constant name, or nil if name is not a constant.
func (g *goFile) findDefinition(name *ast.Ident) ast.Expr {
	if name == nil {
		return nil
	}
	if name.Obj == nil {
		return g.loadPackageConstants()[g.packageName+"."+name.Name]
	}
	if spec, ok := name.Obj.Decl.(*ast.ValueSpec); ok && name.Obj.Kind == ast.Con {
		return findSpecValue(spec, name.Name)
	}
	return nil
}

func findSpecValue(spec *ast.ValueSpec, name string) ast.Expr {
	for i, value := range spec.Values {
		if i < len(spec.Names) && spec.Names[i].Name == name {
			return value
		}
	}
	return nil
}

func (g *goFile) loadPackageConstants() goConstants {
	dir := path.Dir(g.path)
	if g.constants[dir] == nil {
		g.constants[dir] = goConstants{}
		if err := g.readConstants(dir, g.constants[dir]); err != nil && g.readErr == nil {
			g.readErr = err
		}
	}
	return g.constants[dir]
}

func (s *changeScanner) readConstants(dir string, constants goConstants) error {
	files, err := s.in.Files()
	if err != nil {
		return err
	}
	entries, err := files.ListDirectory(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if path.Ext(entry.Path) != ".go" || !entry.Mode.IsRegular() {
			continue
		}
		object, err := s.in.Repo.Read(string(entry.ID))
		if err != nil {
			return err
		}
		if len(object.Data) > maxParseBytes {
			continue
		}
		tree, _ := parser.ParseFile(token.NewFileSet(), "", object.Data, parser.SkipObjectResolution)
		for _, decl := range tree.Decls {
			if group, ok := decl.(*ast.GenDecl); ok && group.Tok == token.CONST {
				constants.addDeclaration(tree.Name.Name, group)
			}
		}
	}
	return nil
}

func (c goConstants) addDeclaration(packageName string, group *ast.GenDecl) {
	for _, spec := range group.Specs {
		spec := spec.(*ast.ValueSpec)
		for _, name := range spec.Names {
			key := packageName + "." + name.Name
			if _, isDuplicate := c[key]; isDuplicate { // the value depends on build tags
				c[key] = nil
			} else {
				c[key] = findSpecValue(spec, name.Name)
			}
		}
	}
}
