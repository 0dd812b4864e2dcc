//go:build unix

package hooks

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/gittest"
)

func TestMain(m *testing.M) { gittest.Main(m.Run) }

func requireNoError(t gittest.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// After any sequence of installs and edits by other tools, Uninstall leaves every user script and no shim.
func TestUninstallRestoresEveryHook(t *testing.T) {
	gittest.CheckProperty(t, 25, func(t *rapid.T) {
		r := gittest.New(t)
		dir := filepath.Join(r.Dir, ".git", "hooks")
		requireNoError(t, os.MkdirAll(dir, 0o755))
		var scripts []string
		for step := range rapid.IntRange(1, 10).Draw(t, "steps") {
			actions := []string{"install", "install", "uninstall", "overwrite", "rename", "redirect"}
			switch action := rapid.SampledFrom(actions).Draw(t, "action"); action {
			case "install":
				repo := r.Open()
				requireNoError(t, Install(context.Background(), repo, Options{}))
				if status := Inspect(r.Open()); status != (Status{State: Installed}) {
					t.Fatalf("after an install: %+v", status)
				}
			case "uninstall":
				_, err := Uninstall(context.Background(), r.Open())
				requireNoError(t, err)
			case "redirect":
				r.RunGit("config", "core.hooksPath", rapid.SampledFrom([]string{".githooks", dir}).Draw(t, "path"))
			default:
				path := filepath.Join(dir, rapid.SampledFrom(Options{}.Events()).Draw(t, "event"))
				if pathExists(path) && (action == "rename" || !isShim(path)) {
					requireNoError(t, os.Rename(path, fmt.Sprintf("%s.%d", path, step)))
				}
				scripts = append(scripts, fmt.Sprintf("#!/bin/sh\necho %d\n", step))
				requireNoError(t, os.WriteFile(path, []byte(scripts[len(scripts)-1]), 0o755))
			}
		}
		_, err := Uninstall(context.Background(), r.Open())
		requireNoError(t, err)
		remainingScripts := map[string]bool{}
		for _, name := range listFileNames(dir) {
			remainingScripts[readScriptPrefix(filepath.Join(dir, name))] = true
		}
		for _, script := range scripts {
			if !remainingScripts[script] {
				t.Fatalf("the script %q is missing", script)
			}
		}
		if status := Inspect(r.Open()); len(listFileNames(dir)) != len(scripts) || status.State != Missing {
			t.Fatalf("got the files %v for %d scripts, with status %+v", listFileNames(dir), len(scripts), status)
		}
	})
}

func TestConcurrentInstallsPreserveExistingHook(t *testing.T) {
	const script = "#!/bin/sh\necho user hook\n"
	r := gittest.New(t)
	r.WriteFile(".git/hooks/pre-commit", script)
	var wg sync.WaitGroup
	for _, repo := range []*git.Repo{r.Open(), r.Open(), r.Open(), r.Open()} {
		wg.Go(func() {
			if err := Install(context.Background(), repo, Options{}); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	repo := r.Open()
	if actual := readScriptPrefix(defaultDir(repo).backupPath("pre-commit")); actual != script {
		t.Fatalf("the backup contains %q", actual)
	}
}

func TestInspectReportsCause(t *testing.T) {
	for expected, breakHook := range map[string]func(path string) error{
		"the pre-push hook is gone":           os.Remove,
		"the pre-push hook is not executable": func(path string) error { return os.Chmod(path, 0o644) },
		"another tool has replaced":           func(path string) error { return os.WriteFile(path, []byte("#!/bin/sh\n"), 0) },
	} {
		r := gittest.New(t)
		repo := r.Open()
		requireNoError(t, Install(context.Background(), repo, Options{}))
		requireNoError(t, breakHook(defaultDir(repo).path("pre-push")))
		if status := Inspect(r.Open()); !strings.Contains(status.Detail, expected) || status.NextCommand != "sentinel install-hook" {
			t.Errorf("got %+v, expected %q", status, expected)
		}
	}
}
