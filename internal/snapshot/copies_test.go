//go:build unix

package snapshot

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/gittest"
)

// newNodeRepo returns a repository with a committed package.json at the root and in app, and an ignored node_modules.
func newNodeRepo(t gittest.T) *gittest.Repo {
	r := gittest.New(t)
	r.WriteFile(".gitignore", "node_modules\nignored\n")
	r.WriteFile("package.json", "{}")
	r.WriteFile("app/package.json", "{}")
	r.WriteFile("app/index.js", "committed")
	r.Commit("Start")
	r.WriteFile("node_modules/a/index.js", "original")
	return r
}

func createSymlink(t gittest.T, target, link string) {
	requireNoError(t, os.MkdirAll(filepath.Dir(link), 0o755), os.Symlink(target, link))
}

// waitForTimestampResolution lets the source files become old enough for their hashes to be recorded.
func waitForTimestampResolution() { time.Sleep(30 * time.Millisecond) }

func TestCopyEqualsSourceAfterModificationsOnBothSides(t *testing.T) {
	names := rapid.SampledFrom([]string{"a", "a/index.js", "a/lib", "a/lib/x.js", ".cache/entry", "b"})
	gittest.CheckProperty(t, 20, func(t *rapid.T) {
		r := newNodeRepo(t)
		s := openSnapshot(t, r.Open(), Options{})
		source, destination := filepath.Join(r.Dir, "node_modules"), s.Path("node_modules")
		modify := func(root string) { // an operation that an earlier one made impossible has no effect
			file := filepath.Join(root, names.Draw(t, "name"))
			switch rapid.IntRange(0, 4).Draw(t, "operation") {
			case 0:
				_ = os.MkdirAll(filepath.Dir(file), 0o755)
				_ = os.WriteFile(file, []byte(rapid.StringMatching("[xy]{8}").Draw(t, "content")), 0o644)
			case 1:
				_ = os.RemoveAll(file)
			case 2:
				_ = os.Chmod(file, 0o755)
			case 3: // same size and mtime, as package managers with fixed timestamps leave it
				if info, err := os.Lstat(file); err == nil && info.Mode().IsRegular() {
					_ = os.WriteFile(file, []byte(rapid.StringMatching("[pq]{8}").Draw(t, "content")), 0o644)
					_ = os.Chtimes(file, time.Time{}, info.ModTime())
				}
			case 4:
				_ = os.RemoveAll(root)
				_ = os.Mkdir(root, 0o755)
			}
		}
		for range 4 {
			modify(source)
			waitForTimestampResolution()
			checkoutHead(t, s, r)
			expected := readAllFiles(t, source)
			if actual := readAllFiles(t, destination); !maps.Equal(actual, expected) {
				t.Fatalf("the copy contains %v, expected %v", actual, expected)
			}
			waitForTimestampResolution()
			modify(destination)
			if actual := readAllFiles(t, source); !maps.Equal(actual, expected) {
				t.Fatalf("the source changed from %v to %v", expected, actual)
			}
		}
	})
}

func TestUnchangedFilesAreNotCopiedAgain(t *testing.T) {
	r := newNodeRepo(t)
	repo := r.Open()
	waitForTimestampResolution()
	first := openSnapshot(t, repo, Options{})
	checkoutHead(t, first, r)
	first.Close()
	second := openSnapshot(t, repo, Options{})
	manifest, err := repo.Files(r.ResolveRevision("HEAD^{tree}")).FindEntry("package.json")
	requireNoError(t, err, second.CheckoutPartial(t.Context(), nil), second.CheckoutPartial(t.Context(), []git.Entry{manifest}))
	checkoutHead(t, second, r)
	if first.slot.addedBytes == 0 || second.slot.addedBytes != 0 || !exists(second.Path("node_modules/a/index.js")) {
		t.Errorf("copied %d bytes, then %d; expected a complete copy, then 0", first.slot.addedBytes, second.slot.addedBytes)
	}
}

func TestWritesThroughLinksStayInSnapshot(t *testing.T) {
	r, external := newNodeRepo(t), gittest.New(t)
	sibling := "../" + filepath.Base(external.Dir)
	r.WriteFile("ignored/data", "original")
	r.WriteFile("node_modules/.pnpm/b@1/node_modules/b/index.js", "original")
	external.WriteFile("packages/linked/index.js", "original")
	external.WriteFile("node_modules/hoisted/index.js", "original")
	createSymlink(t, filepath.Join(r.Dir, "ignored"), filepath.Join(r.Dir, "tracked"))
	r.Commit("Add an absolute link")
	for link, target := range map[string]string{
		"app/node_modules/b":            "../../node_modules/.pnpm/b@1/node_modules/b",
		"node_modules/@scope/app":       "../../app",
		"node_modules/absolute-app":     filepath.Join(r.Dir, "app"),
		"node_modules/absolute-package": filepath.Join(r.Dir, "node_modules/a"),
		"node_modules/linked":           filepath.Join(external.Dir, "packages/linked"),
		"node_modules/relative":         "../" + sibling + "/packages/linked",
		"node_modules/dangling":         filepath.Join(external.Dir, "absent"),
	} {
		createSymlink(t, target, filepath.Join(r.Dir, link))
	}
	createSymlink(t, filepath.Join(r.Dir, "ignored"), filepath.Join(external.Dir, "back"))
	expectedRepo, expectedExternal := readAllFiles(t, r.Dir), readAllFiles(t, external.Dir)
	s := openSnapshot(t, r.Open(), Options{})
	for range 2 {
		for name, expected := range map[string]string{
			"app/node_modules/b/index.js":                             "original",
			"node_modules/@scope/app/index.js":                        "committed",
			"node_modules/absolute-app/index.js":                      "committed",
			"node_modules/absolute-package/index.js":                  "original",
			"node_modules/linked/index.js":                            "original",
			"node_modules/linked/../../node_modules/hoisted/index.js": "original",
			"node_modules/relative/index.js":                          "original",
			"tracked/data":                                            "original",
			sibling + "/packages/linked/index.js":                     "original",
			sibling + "/back/data":                                    "original",
		} {
			checkoutHead(t, s, r)
			requireNoError(t, s.CopyFromWorkTree(sibling))
			file := s.Dir + "/" + name // not cleaned, so that ".." applies to a link's target
			if actual, err := os.ReadFile(file); string(actual) != expected {
				t.Errorf("%s contains %q, expected %q: %v", name, actual, expected, err)
			}
			requireNoError(t, os.WriteFile(file, []byte("modified"), 0o644))
			_ = os.WriteFile(s.Path("node_modules/dangling"), nil, 0o644) // only the effect on external matters
		}
	}
	if !maps.Equal(expectedRepo, readAllFiles(t, r.Dir)) || !maps.Equal(expectedExternal, readAllFiles(t, external.Dir)) {
		t.Error("a write in the snapshot changed the user's files")
	}
}

// A tool can leave links to the user's files where the copy was. Restoring the copy must not write through them.
func TestRestoringCopyDoesNotFollowLinks(t *testing.T) {
	r := newNodeRepo(t)
	r.WriteFile("app/node_modules/b/index.js", "original")
	r.WriteFile("ignored/index.js", "unrelated")
	expected := readAllFiles(t, r.Dir)
	s := openSnapshot(t, r.Open(), Options{})
	for name, target := range map[string]string{
		"app": "app", "node_modules": "ignored", "node_modules/a": "ignored", "node_modules/a/index.js": "ignored/index.js",
	} {
		checkoutHead(t, s, r)
		requireNoError(t, os.RemoveAll(s.Path(name)), os.Symlink(filepath.Join(r.Dir, target), s.Path(name)))
		checkoutHead(t, s, r)
		if info, err := os.Lstat(s.Path(name)); err != nil || info.Mode()&fs.ModeSymlink != 0 {
			t.Errorf("%s was not restored: %v", name, err)
		}
	}
	if actual := readAllFiles(t, r.Dir); !maps.Equal(actual, expected) {
		t.Errorf("the user's files are %v, expected %v", actual, expected)
	}
}

func TestEvictionCountsCopiesAndRetainsCurrentClone(t *testing.T) {
	r := newNodeRepo(t)
	const copyBytes = 1 << 20
	r.WriteFile("node_modules/large", string(make([]byte, copyBytes)))
	repo := r.Open()
	s := openSnapshot(t, repo, Options{})
	checkoutHead(t, s, r)
	requireNoError(t, s.CheckoutPartial(t.Context(), nil)) // a detached copy counts too
	s.Close()
	evictSlots(filepath.Dir(s.slot.dir), copyBytes, hashName(repo.CommonDir))
	if !exists(s.slot.dir) {
		t.Fatal("the current clone's snapshot was evicted")
	}
	evictSlots(filepath.Dir(s.slot.dir), copyBytes, "other")
	if exists(s.slot.dir) {
		t.Error("a snapshot above the limit was not evicted")
	}
}

// BenchmarkCheckoutWithNodeModules measures a warm checkout with the node_modules that NODE_PATH names.
func BenchmarkCheckoutWithNodeModules(b *testing.B) {
	if os.Getenv("NODE_PATH") == "" {
		b.Skip("NODE_PATH is not set")
	}
	r := newNodeRepo(b)
	modulesDir := filepath.Join(r.Dir, "node_modules")
	requireNoError(b, os.RemoveAll(modulesDir), os.Symlink(os.Getenv("NODE_PATH"), modulesDir))
	s, tree := openSnapshot(b, r.Open(), Options{}), r.ResolveRevision("HEAD^{tree}")
	start := time.Now()
	requireNoError(b, s.Checkout(context.Background(), tree))
	coldDuration := time.Since(start)
	for b.Loop() {
		requireNoError(b, s.Checkout(context.Background(), tree))
	}
	b.ReportMetric(float64(coldDuration.Milliseconds()), "cold-ms")
}
