package git_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/gittest"
)

func TestStagedTreeMatchesGitWriteTree(t *testing.T) {
	names := rapid.SampledFrom([]string{"a", "d", "d.a", "d0", "d/a", "d/e", "d/e/a b", "f/\"ü\n"})
	gittest.CheckProperty(t, 25, func(t *rapid.T) {
		r := gittest.New(t)
		repo := r.Open()
		base := repo.EmptyTree()
		for range 3 {
			for _, name := range rapid.SliceOfN(names, 0, 4).Draw(t, "names") {
				file := filepath.Join(r.Dir, name)
				_ = os.RemoveAll(file)
				for dir := filepath.Dir(file); dir != r.Dir; dir = filepath.Dir(dir) {
					_ = os.Remove(dir) // removes a file that has the name of a parent directory
				}
				switch rapid.IntRange(0, 3).Draw(t, "kind") {
				case 0:
					r.WriteFile(name, strings.Repeat("the same, so that it counts as renamed\n", 3))
				case 1:
					r.WriteFile(name, name)
					_ = os.Chmod(file, 0o755)
				case 2:
					_ = os.Symlink("a", file)
				}
			}
			r.RunGit("add", "--all")
			if rapid.Bool().Draw(t, "submodule") {
				r.RunGit("update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", len(base))+",sub/module")
			}
			r.WriteFile("intended", "")
			_, _ = r.TryGit("add", "--intent-to-add", "intended")
			diff, err := repo.DiffIndex(context.Background(), base)
			if err != nil {
				t.Fatal(err)
			}
			actual, err := repo.Files(base).WithDiff(diff).WriteTree(context.Background())
			base = git.ID(r.RunGit("write-tree"))
			if actual != base || err != nil {
				t.Fatalf("actual %s, %v; git write-tree returned %s", actual, err, base)
			}
			_ = os.Remove(filepath.Join(r.Dir, "intended"))
		}
	})
}
