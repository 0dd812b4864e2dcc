package gocode

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// DeclaresTests reports whether p has a test function in a file that every platform builds.
func (p *Package) DeclaresTests() bool {
	return slices.ContainsFunc(p.tests.files, func(file git.Entry) bool {
		source := p.tree.readFile(file)
		testCount := bytes.Count(source, []byte("\nfunc Test")) - bytes.Count(source, []byte("\nfunc TestMain("))
		return testCount > 0 && !bytes.Contains(source, []byte("//go:build ")) && !hasPlatformSuffix(file.Path)
	})
}

// hasPlatformSuffix reports whether the name of the test file testPath restricts it to an operating system or an architecture.
func hasPlatformSuffix(testPath string) bool {
	const platforms = "aix android darwin dragonfly freebsd illumos ios js linux netbsd openbsd plan9 solaris wasip1 windows zos " +
		"386 amd64 arm arm64 loong64 mips mips64 mips64le mipsle ppc64 ppc64le riscv64 s390x wasm"
	return slices.ContainsFunc(strings.Fields(platforms), func(platform string) bool {
		return strings.HasSuffix(testPath, "_"+platform+"_test.go")
	})
}

// ListReachedLines returns all lines of each function in filePath that contains one of changedLines and to which one
// of testFunctions, which are tests of p, transitively refers. References are matched by name, in p and in filePath's package.
func (p *Package) ListReachedLines(testFunctions []string, filePath string, changedLines []int) []int {
	owner := p.tree.FindPackage(path.Dir(filePath))
	if owner != p && !slices.Contains(p.ListDependencies(), owner) {
		return nil
	}
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, filePath, p.tree.readFile(p.tree.findEntry(filePath)), parser.SkipObjectResolution)
	if err != nil {
		return nil
	}
	var lines []int
	for _, declaration := range file.Decls {
		function, ok := declaration.(*ast.FuncDecl)
		if !ok {
			continue
		}
		firstLine, lastLine := positions.Position(function.Pos()).Line, positions.Position(function.End()).Line
		if !slices.ContainsFunc(changedLines, func(line int) bool { return firstLine <= line && line <= lastLine }) {
			continue
		}
		change := apiChange{changedNames: map[string]bool{function.Name.Name: true}}
		change.addReferrers(p.tree, slices.Concat(owner.code.files, p.code.files, p.tests.files))
		if !slices.ContainsFunc(testFunctions, func(name string) bool { return change.changedNames[name] }) {
			continue
		}
		for line := firstLine; line <= lastLine; line++ {
			lines = append(lines, line)
		}
	}
	return lines
}
