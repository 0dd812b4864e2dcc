package gocode_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/gittest"
	"github.com/sentinel-gate/sentinel/internal/toolchain/golang/gocode"
)

func TestMain(m *testing.M) { gittest.Main(m.Run) }

const coreSource = `package core

import "os"

type T struct{}

func (T) Stop() { println("stop") }

func Used() int { return helper() }

func helper() int { return 1 }

func Spare() { os.Exit(1) }
`

var projectFiles = map[string]string{
	"go.mod":                "module example.com/m\n\ngo 1.25\n\nignore ./skipped\n",
	"README.md":             "# M\n",
	"core/core.go":          coreSource,
	"core/gen.go":           "//go:build ignore\n\npackage main\n\nimport _ \"example.com/m/top\"\n",
	"core/core_test.go":     "package core\n",
	"core/testdata/in.md":   "in\n",
	"core/testdata/main.go": "package main\n",
	"mid/mid.go":            "package mid\n\nimport \"example.com/m/core\"\n\nvar Get = core.Used\n\nfunc New() core.T { return core.T{} }\n",
	"top/top.go":            "package top\n\nimport \"example.com/m/mid\"\n\nfunc F() { mid.Get(); mid.New().Stop() }\n",
	"web/web.go":            "package web\n\nimport _ \"embed\"\n\n//go:embed \"pages/*.md\"\nvar page string\n",
	"web/pages/index.md":    "index\n",
	"native/native.go":      "package native\n\n// #include \"lib/x.h\"\nimport \"C\"\n",
	"native/lib/x.h":        "\n",
	"skipped/s.go":          "package s\n",
	"node_modules/x/x.go":   "package x\n",
	"tool/go.mod":           "module example.com/tool\n\nreplace example.com/m => ../\n",
	"tool/tool.go":          "package tool\n\nimport \"example.com/m/core\"\n\nvar _ core.T\n",
	"pinned/go.mod":         "module example.com/pinned\n\nrequire example.com/m v1.0.0\n",
	"pinned/pinned.go":      "package pinned\n\nimport \"example.com/m/core\"\n\nvar _ core.T\n",
}

func joinDirectories(packages []*gocode.Package) string {
	var names []string
	for _, pkg := range packages {
		names = append(names, pkg.Dir)
	}
	return strings.Join(names, " ")
}

func TestAffectedPackagesForLintAndTests(t *testing.T) {
	fixture, store := gittest.New(t), cache.NewMemoryStore()
	repo := fixture.Open()
	commitTree := func(files map[string]string) *gocode.Tree {
		fixture.RunGit("rm", "-rqf", "--ignore-unmatch", ".")
		for name, content := range files {
			fixture.WriteFile(name, content)
			if content == "" {
				_ = os.Remove(filepath.Join(fixture.Dir, name))
			}
		}
		fixture.Commit("Step")
		return gocode.ReadTree(repo, store, fixture.ResolveRevision("HEAD^{tree}"))
	}
	base := commitTree(projectFiles)
	if actual := joinDirectories(base.ListPackages()); actual != "core mid native pinned tool top web" {
		t.Fatalf("the packages are %s", actual)
	}
	editCore := func(original, replacement string) string {
		return strings.Replace(coreSource, original, replacement, 1)
	}
	const allPackages = "core mid native pinned tool top web"
	const importers = "core mid tool top"
	for _, test := range []struct{ name, file, content, linted, tested string }{
		{"a document", "README.md", "# N\n", "", ""},
		{"a deleted document that is embedded", "web/pages/index.md", "", "web", "web"},
		{"a test", "core/core_test.go", "package core_test\n", "core", "core"},
		{"a C header in another directory", "shared/x.h", "//\n", "native", "native"},
		{"an embedded document", "web/pages/index.md", "new\n", "web", "web"},
		{"a C header", "native/lib/x.h", "//\n", "native", "native"},
		{"a new package", "extra/extra.go", "package extra\n", "extra", "extra"},
		{"a comment in a body", "core/core.go", editCore("return 1", "return /* one */ 1"), "core", importers},
		{"a function that no importer names", "core/core.go", editCore("Exit(1)", "Exit(2)"), "core", importers},
		{"a new function", "core/more.go", "package core\n\nimport \"fmt\"\n\nfunc More() { fmt.Println() }\n", "core", importers},
		{"a helper of a named function", "core/core.go", editCore("return 1", "panic(1)"), "core mid top", importers},
		{"a deprecation", "core/core.go", editCore("func Used", "// Deprecated: no.\nfunc Used"), "core mid top", importers},
		{"a function that sets a variable", "mid/set.go", "package mid\n\nfunc init() { Get = func() int { return 2 } }\n", "mid top", "mid top"},
		{"a method called without an import", "core/core.go", editCore(`println("stop")`, "os.Exit(1)"), "core top", importers},
		{"a new method", "core/core.go", coreSource + "\nfunc (T) Error() string { return \"\" }\n", importers, importers},
		{"a type", "core/core.go", editCore("struct{}", "struct{ n int }"), importers, importers},
		{"an import of the same name", "core/core.go", editCore(`"os"`, `"other/os"`), importers, importers},
		{"a build constraint", "core/core.go", "//go:build linux\n\n" + coreSource, importers, importers},
		{"a syntax error", "core/core.go", coreSource + "func {", importers, importers},
		{"a deleted package", "mid/mid.go", "", "top", "top"},
		{"one module's requirements", "tool/go.sum", "\n", "tool", "tool"},
		{"a workspace", "go.work", "go 1.25\n\nuse ./pinned\n", allPackages, allPackages},
	} {
		files := maps.Clone(projectFiles)
		files[test.file] = test.content
		head := commitTree(files)
		var tested []*gocode.Package
		for _, pkg := range head.ListPackages() {
			if basePackage := base.FindPackage(pkg.Dir); basePackage == nil || basePackage.BuildHash() != pkg.BuildHash() {
				tested = append(tested, pkg)
			}
		}
		linted := joinDirectories(head.ListAffectedPackages(base))
		if linted != test.linted || joinDirectories(tested) != test.tested || head.Err() != nil {
			t.Errorf("%s: lints %q and tests %q, expected %q and %q (%v)",
				test.name, linted, joinDirectories(tested), test.linted, test.tested, head.Err())
		}
	}
}

func TestLargeDirectoryIndexIsCached(t *testing.T) {
	fixture, store := gittest.New(t), cache.NewMemoryStore()
	fixture.WriteFile("large/go.mod", "module m\n")
	fixture.WriteFile("large/p/p_test.go", "package p\n")
	fixture.WriteFile("go.mod", "module root\n")
	fixture.WriteFile("native/n.go", "package n\n\nimport \"C\"\n")
	for i := range 600 {
		fixture.WriteFile(fmt.Sprintf("large/%d.txt", i), "\n")
	}
	fixture.Commit("Step")
	id := fixture.ResolveRevision("HEAD^{tree}")
	if actual := joinDirectories(gocode.ReadTree(fixture.Open(), store, id).ListPackages()); actual != "large/p native" {
		t.Fatalf("the packages are %s", actual)
	}
	largeTreeID := string(fixture.ResolveRevision("HEAD:large"))
	if err := os.Remove(filepath.Join(fixture.Dir, ".git", "objects", largeTreeID[:2], largeTreeID[2:])); err != nil {
		t.Fatal(err)
	}
	tree := gocode.ReadTree(fixture.Open(), store, id)
	if tree.FindPackage("native").BuildHash() == "" || tree.Err() != nil {
		t.Errorf("the hash of a cgo package needs the deleted tree object: %v", tree.Err())
	}
}
