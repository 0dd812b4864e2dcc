package snapshot

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/gittest"
	"github.com/sentinel-gate/sentinel/policies"
)

func TestMain(m *testing.M) { gittest.Main(m.Run) }

func requireNoError(t gittest.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatalf("%v", err)
	}
}

func openSnapshot(t gittest.T, repo *git.Repo, options Options) *Snapshot {
	s, err := Open(context.Background(), repo, options)
	requireNoError(t, err)
	t.Cleanup(s.Close)
	return s
}

func checkoutHead(t gittest.T, s *Snapshot, r *gittest.Repo) {
	t.Helper()
	requireNoError(t, s.Checkout(context.Background(), r.ResolveRevision("HEAD^{tree}")))
}

// readAllFiles returns the mode and content of each file below dir, except in dir/.git.
func readAllFiles(t gittest.T, dir string) map[string]string {
	contentByPath := map[string]string{}
	requireNoError(t, filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if name == filepath.Join(dir, ".git") {
			return fs.SkipDir
		}
		if err == nil && !entry.IsDir() {
			data, _ := os.ReadFile(name)
			info, _ := entry.Info()
			contentByPath[strings.TrimPrefix(name, dir)] = (info.Mode() & (fs.ModeType | 0o100)).String() + string(data)
		}
		return err
	}))
	return contentByPath
}

// backdateDirs makes the directories of s old enough for the next checkout to record their stat hashes.
func backdateDirs(t gittest.T, s *Snapshot) {
	requireNoError(t, filepath.WalkDir(s.Dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			err = os.Chtimes(name, time.Time{}, time.Now().Add(-time.Hour))
		}
		return err
	}))
}

func TestCheckoutRestoresTreeAfterAnyModification(t *testing.T) {
	names := rapid.SampledFrom([]string{"a", "b", "d/a", "d/e/a", "f/a", "d.a", "d", "d0", "d/e"})
	gittest.CheckProperty(t, 25, func(t *rapid.T) {
		r, externalRepo := gittest.New(t), gittest.New(t)
		externalRepo.WriteFile("a", "original")
		r.WriteFile(".gitignore", "untracked\n")
		s := openSnapshot(t, r.Open(), Options{})
		for range 4 {
			writtenPath := names.Draw(t, "writtenPath")
			_ = os.RemoveAll(filepath.Join(r.Dir, writtenPath))
			for dir := filepath.Dir(writtenPath); dir != "."; dir = filepath.Dir(dir) {
				_ = os.Remove(filepath.Join(r.Dir, dir)) // removes a file that has the name of a parent directory
			}
			r.WriteFile(writtenPath, rapid.StringMatching("[xy]").Draw(t, "content"))
			_ = os.Remove(filepath.Join(r.Dir, names.Draw(t, "removed")))
			r.Commit("Step")
			checkoutHead(t, s, r)
			if actual, expected := readAllFiles(t, s.Dir), readAllFiles(t, r.Dir); !maps.Equal(actual, expected) {
				t.Fatalf("the snapshot contains %v, expected %v", actual, expected)
			}
			stateDir := s.getStateDir(".")
			snapshotRepo := &gittest.Repo{Dir: s.Dir}
			if status, err := snapshotRepo.TryGit("diff-index", "HEAD"); status != "" || err != nil {
				t.Fatalf("the snapshot's index differs from its HEAD: %q, %v", status, err)
			}
			if rapid.Bool().Draw(t, "backdated") {
				backdateDirs(t, s)
				checkoutHead(t, s, r)
			}
			for _, modification := range rapid.SliceOfN(rapid.IntRange(0, 11), 1, 3).Draw(t, "modification") {
				switch modification { // an operation that an earlier one made impossible has no effect
				case 0:
					_ = os.WriteFile(s.Path(".gitignore"), []byte("UNTRACKED\n"), 0o644)
				case 1:
					_ = os.WriteFile(s.Path("untracked"), nil, 0o644)
				case 2:
					_, _ = snapshotRepo.TryGit("init", "-q", "f")
				case 3:
					_ = os.RemoveAll(s.Path("d"))
					_ = os.Symlink(externalRepo.Dir, s.Path("d"))
				case 4:
					_ = os.MkdirAll(s.Path("locked/in"), 0o700)
					_ = os.Chmod(s.Path("locked"), 0o500)
				case 5:
					_ = os.WriteFile(filepath.Join(stateDir, "metadata"), nil, 0o644)
				case 6:
					_ = os.WriteFile(filepath.Join(stateDir, "index"), []byte("half an index"), 0o644)
				case 7:
					_ = os.RemoveAll(s.Dir)
				case 8:
					_ = os.Chmod(s.Path(".gitignore"), 0o755)
				case 9:
					_, _ = snapshotRepo.TryGit("rm", "-rqf", "d")
				case 10:
					if info, err := os.Lstat(s.Path("d")); err == nil && info.IsDir() {
						_ = os.WriteFile(s.Path("d/untracked"), nil, 0o644)
					}
				case 11:
					_, _ = snapshotRepo.TryGit("update-index", "--force-remove", ".gitignore")
				}
			}
		}
		if actual := readAllFiles(t, externalRepo.Dir); len(actual) != 1 || !strings.HasSuffix(actual["/a"], "original") {
			t.Fatalf("files outside the snapshot became %v", actual)
		}
	})
}

func TestCheckoutWritesOnlyChangedFiles(t *testing.T) {
	r := gittest.New(t)
	r.WriteFile("unchanged", "a\n")
	r.WriteFile("dos/text", "a\n")
	r.WriteFile("dos/.editorconfig", "") // sorts before .gitattributes, so git writes it first
	r.Commit("Start")
	s := openSnapshot(t, r.Open(), Options{})
	checkoutHead(t, s, r)
	before, err := os.Stat(s.Path("unchanged"))
	requireNoError(t, err)
	for _, step := range [][2]string{{"* eol=crlf\n", "a\r\n"}, {"* eol=lf\n", "a\n"}, {"* eol=crlf\n", "a\r\n"}} {
		attributes, expected := step[0], step[1]
		r.WriteFile("dos/.gitattributes", attributes)
		r.Commit("Change how a file is written")
		checkoutHead(t, s, r)
		if data, _ := os.ReadFile(s.Path("dos/text")); string(data) != expected {
			t.Errorf("with attributes %q the file contains %q", attributes, data)
		}
	}
	if after, err := os.Stat(s.Path("unchanged")); err != nil || !after.ModTime().Equal(before.ModTime()) {
		t.Errorf("an unchanged file was written again: %v", err)
	}
}

func TestCheckoutOfPartialCloneFetchesOnce(t *testing.T) {
	origin := gittest.New(t)
	for _, name := range []string{"a", "b", "d/c"} {
		origin.WriteFile(name, name)
	}
	origin.Commit("Start")
	origin.RunGit("config", "uploadpack.allowFilter", "true")
	clone := &gittest.Repo{Dir: t.TempDir()}
	origin.RunGit("clone", "--filter=blob:none", "--no-checkout", "--no-local", origin.Dir, clone.Dir)
	repo, err := git.Open(t.Context(), clone.Dir)
	requireNoError(t, err)
	defer repo.Close()
	s := openSnapshot(t, repo, Options{})
	checkoutHead(t, s, origin)
	packs, _ := filepath.Glob(filepath.Join(clone.Dir, ".git/objects/pack/*.pack"))
	if actual := readAllFiles(t, s.Dir); len(packs) != 2 || !maps.Equal(actual, readAllFiles(t, origin.Dir)) {
		t.Errorf("the clone has %d packs, expected 2; the snapshot contains %v", len(packs), actual)
	}
}

func TestCheckoutRejectsUnsafePaths(t *testing.T) {
	r := gittest.New(t)
	r.WriteFile("a", "a")
	r.Commit("Start")
	s, subtree := openSnapshot(t, r.Open(), Options{}), r.ResolveRevision("HEAD^{tree}")
	for _, names := range [][]string{{".."}, {"."}, {".GIT"}, {"twice", "twice"}} {
		mktree := exec.Command("git", "-C", r.Dir, "mktree")
		var listing strings.Builder
		for _, name := range names {
			listing.WriteString("40000 tree " + string(subtree) + "\t" + name + "\n")
		}
		mktree.Stdin = strings.NewReader(listing.String())
		tree, err := mktree.Output()
		requireNoError(t, err)
		err = s.Checkout(context.Background(), git.ID(strings.TrimSpace(string(tree))))
		if err == nil || !strings.Contains(err.Error(), "invalid path") {
			t.Errorf("%q: actual %v", names, err)
		}
	}
}

func TestSnapshotDoesNotModifyClone(t *testing.T) {
	r := gittest.New(t)
	r.WriteFile("in/a", "a\n")
	r.WriteFile("out/b", "b\n")
	r.Commit("Start")
	r.RunGit("sparse-checkout", "set", "in")
	r.RunGit("config", "core.autocrlf", "true")
	for _, hook := range []string{"post-checkout", "post-index-change", "reference-transaction"} {
		r.WriteFile(".git/hooks/"+hook, "#!/bin/sh\ntouch '"+r.Dir+"/ran'\n")
		requireNoError(t, os.Chmod(filepath.Join(r.Dir, ".git/hooks", hook), 0o755))
	}
	workTreeFiles, gitDirFiles := readAllFiles(t, r.Dir), readAllFiles(t, filepath.Join(r.Dir, ".git"))
	s := openSnapshot(t, r.Open(), Options{})
	checkoutHead(t, s, r)
	snapshotRepo := &gittest.Repo{Dir: s.Path("in")}
	if topLevel, _ := snapshotRepo.TryGit("rev-parse", "--show-toplevel"); topLevel != s.Dir {
		t.Errorf("git finds the repository %q, expected the snapshot", topLevel)
	}
	if status, err := snapshotRepo.TryGit("status", "--porcelain"); status != "" || err != nil {
		t.Errorf("git status in the snapshot: %q, %v", status, err)
	}
	_, err := snapshotRepo.TryGit("commit", "--allow-empty", "-m", "By a test")
	requireNoError(t, err)
	if data, _ := os.ReadFile(s.Path("out/b")); string(data) != "b\n" {
		t.Errorf("out/b contains %q", data)
	}
	if !maps.Equal(workTreeFiles, readAllFiles(t, r.Dir)) || !maps.Equal(gitDirFiles, readAllFiles(t, filepath.Join(r.Dir, ".git"))) {
		t.Error("the clone changed")
	}
}

func TestConcurrentRunsGetSeparateDirectories(t *testing.T) {
	repo := gittest.New(t).Open()
	dirs := map[string]bool{}
	var first *Snapshot
	for i := range slotsPerPurpose {
		s := openSnapshot(t, repo, Options{})
		dirs[s.Dir] = true
		if i == 0 {
			first = s
		}
	}
	if len(dirs) != slotsPerPurpose {
		t.Fatalf("runs share directories: %v", dirs)
	}
	waited := false
	next := openSnapshot(t, repo, Options{Progress: func(string) {
		waited = true
		first.Close()
	}})
	if !waited || next.Dir != first.Dir {
		t.Errorf("waited: %t; actual %s, expected %s", waited, next.Dir, first.Dir)
	}
}

func TestEvictionSkipsLockedSnapshots(t *testing.T) {
	r := gittest.New(t)
	r.WriteFile("a", "a")
	r.Commit("Start")
	locked, idle := openSnapshot(t, r.Open(), Options{}), openSnapshot(t, r.Open(), Options{})
	checkoutHead(t, locked, r)
	checkoutHead(t, idle, r)
	idle.Close()
	if _, err := os.Stat(idle.Dir); err != nil {
		t.Fatalf("a snapshot within the limit was removed: %v", err)
	}
	evictSlots(filepath.Dir(locked.slot.dir), 1, "other")
	_, lockedErr := os.Stat(locked.Dir)
	if _, idleErr := os.Stat(idle.Dir); lockedErr != nil || idleErr == nil {
		t.Errorf("in use: %v; idle: %v", lockedErr, idleErr)
	}
}

func TestOnlyNodeModulesAndIncludedFilesAreCopied(t *testing.T) {
	r := gittest.New(t)
	r.WriteFile(".gitignore", "node_modules\ngen/\n.env\n")
	r.WriteFile("web/package.json", "{}")
	r.Commit("Start")
	for _, name := range []string{"web/node_modules/x/index.js", "gen/code", ".env"} {
		r.WriteFile(name, "original")
	}
	s := openSnapshot(t, r.Open(), Options{Policy: &policies.Policy{Snapshot: policies.Snapshot{Include: policies.Globs{"gen"}}}})
	for range 2 {
		checkoutHead(t, s, r)
		for name, expected := range map[string]string{"web/node_modules/x/index.js": "original", "gen/code": "original", ".env": ""} {
			if actual, _ := os.ReadFile(s.Path(name)); string(actual) != expected {
				t.Errorf("%s contains %q, expected %q", name, actual, expected)
			}
		}
		requireNoError(t, os.WriteFile(s.Path("gen/code"), []byte("altered"), 0o644))
	}
	if hint := s.ExplainMissingFiles(context.Background(), func(string) bool { return true }); !strings.Contains(hint, "ignores .env.") {
		t.Errorf("the hint is %q", hint)
	}
}
