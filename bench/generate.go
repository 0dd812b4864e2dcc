package main

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
)

// historyGenerator writes a seeded pseudo-random history as a git fast-import stream.
type historyGenerator struct {
	*rand.Rand
	stream      bytes.Buffer
	commitCount int
	branch      string // defaults to main
}

// createSourceRepository returns the path of a bare repository with the branch main: a copy of the -clone
// repository, or the output of generate.
func (b *benchmarkRun) createSourceRepository(generate func(*historyGenerator)) string {
	dir := filepath.Join(b.dir, "source.git")
	b.newRunner(b.dir).runGit("init", "-q", "--bare", dir)
	if b.clonePath != "" {
		b.newRunner(dir).runGit("fetch", "-q", "--no-tags", getAbsolutePath(b.clonePath), "HEAD:refs/heads/main")
		return dir
	}
	generator := &historyGenerator{Rand: rand.New(rand.NewPCG(b.seed, 0))}
	generate(generator)
	b.newRunner(dir).runWithInput(&generator.stream, "git", "fast-import", "--quiet")
	b.newRunner(dir).runGit("repack", "-adfq") // hosted repositories are packed
	return dir
}

const policyFile = ".sentinel/policy.yml"

// commitToSource commits content as the file name on the main branch of source.
func (b *benchmarkRun) commitToSource(source, name, content string) {
	generator := &historyGenerator{}
	generator.beginCommit()
	generator.stream.WriteString("from refs/heads/main^0\n")
	generator.addFile(name, content)
	b.newRunner(source).runWithInput(&generator.stream, "git", "fast-import", "--quiet")
}

func (g *historyGenerator) beginCommit() {
	g.commitCount++
	fmt.Fprintf(&g.stream, "commit refs/heads/%s\ncommitter Author <author@example.com> %d +0000\ndata 5\nEdit\n",
		cmp.Or(g.branch, "main"), 1700000000+60*g.commitCount)
}

func (g *historyGenerator) addFile(name, content string) {
	fmt.Fprintf(&g.stream, "M 100644 inline %s\ndata %d\n%s\n", name, len(content), content)
}

// vocabulary includes keywords of secret rules, such as "key" and "token", as real code does.
var vocabulary = strings.Fields(`account batch buffer cache client column config count cursor entry event field filter
	frame graph group header index item key label layer limit member message node offset order owner packet page query
	queue range record region request result route sample series session shard signal span state stream table token value`)

func (g *historyGenerator) randomWord() string { return vocabulary[g.IntN(len(vocabulary))] }

// generateFunction returns a Go function of about 12 lines that uses the packages fmt and strings.
func (g *historyGenerator) generateFunction(name string) string {
	return fmt.Sprintf(`
// %[1]s describes the %[2]s of each %[3]s.
func %[1]s(%[2]ss []string, most int) (string, error) {
	var kept []string
	for i, %[3]s := range %[2]ss {
		if i >= most {
			return "", fmt.Errorf("%[4]s %%d is past the last %[3]s", i)
		}
		kept = append(kept, fmt.Sprint(strings.ToUpper(%[3]s), i*%[5]d))
	}
	return strings.Join(kept, "%[4]s"), nil
}
`, name, g.randomWord(), g.randomWord()+"Name", g.randomWord(), g.IntN(1000))
}

// generateCode returns at least size bytes of Go functions.
func (g *historyGenerator) generateCode(size int) string {
	var code strings.Builder
	for code.Len() < size {
		code.WriteString(g.generateFunction(fmt.Sprint("F", code.Len())))
	}
	return code.String()
}

const goImports = "\nimport (\n\t\"fmt\"\n\t\"strings\"\n)\n"

// commitTree commits fileCount Go files, 50 per directory, and returns the functions of each file.
func (g *historyGenerator) commitTree(fileCount, functionCount int) [][]string {
	g.beginCommit()
	tree := make([][]string, fileCount)
	for i := range tree {
		for j := range functionCount {
			tree[i] = append(tree[i], g.generateFunction(fmt.Sprintf("F%dx%d", i, j)))
		}
		g.addTreeFile(i, tree[i])
	}
	return tree
}

func (g *historyGenerator) addTreeFile(i int, functions []string) {
	g.addFile(fmt.Sprintf("area%d/part%d/file%d.go", i/2500, i/50, i), "package part\n"+goImports+strings.Join(functions, ""))
}

// commitEdits adds commitCount commits. Each replaces up to 5 functions in each of up to 6 files of tree.
func (g *historyGenerator) commitEdits(tree [][]string, commitCount int) {
	for range commitCount {
		g.beginCommit()
		for range 1 + g.IntN(6) {
			i := g.IntN(len(tree))
			for range 1 + g.IntN(5) {
				tree[i][g.IntN(len(tree[i]))] = g.generateFunction(fmt.Sprintf("G%d", g.Uint32()))
			}
			g.addTreeFile(i, tree[i])
		}
	}
}

// commitModule commits a Go module with tests. Its packages form a 4-ary tree in which each imports its
// parent, so all packages depend on p0, and the last three quarters have no dependents.
func (g *historyGenerator) commitModule(packageCount int) {
	g.beginCommit()
	g.addFile("go.mod", "module example.com/bench\n\ngo 1.22\n")
	for packageIndex := range packageCount {
		packageClause := fmt.Sprintf("package p%d\n", packageIndex)
		var names []string
		for fileIndex := range 6 {
			code := []string{packageClause, goImports}
			for j := range 12 {
				names = append(names, fmt.Sprintf("F%dx%d", fileIndex, j))
				code = append(code, g.generateFunction(names[len(names)-1]))
			}
			g.addFile(fmt.Sprintf("p%d/file%d.go", packageIndex, fileIndex), strings.Join(code, ""))
		}
		if packageIndex > 0 {
			g.addFile(fmt.Sprintf("p%d/parent.go", packageIndex), fmt.Sprintf(
				"%s\nimport \"example.com/bench/p%d\"\n\n// Parent is the parent's first function.\nvar Parent = p%[2]d.F0x0\n",
				packageClause, (packageIndex-1)/4))
		}
		g.addFile(fmt.Sprintf("p%d/all_test.go", packageIndex), fmt.Sprintf(`%s
import "testing"

func TestAll(t *testing.T) {
	for _, f := range []func([]string, int) (string, error){%s} {
		if got, err := f([]string{"a"}, 1); got != "A0" || err != nil {
			t.Error(got, err)
		}
	}
}
`, packageClause, strings.Join(names, ", ")))
	}
}
