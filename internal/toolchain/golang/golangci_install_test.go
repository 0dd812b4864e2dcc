//go:build unix

package golang

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/version"
)

// createFakeProgram returns a new directory with the executable name, which prints output.
func createFakeProgram(t *testing.T, name, output string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\necho '"+output+"'\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestFindGolangciLintSkipsOutdatedVersion(t *testing.T) {
	t.Setenv("PATH", os.Getenv("PATH")) // restores PATH, which FindGo modifies
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	dirs := createFakeProgram(t, "go", "") + ":" + createFakeProgram(t, LinterName, "golangci-lint has version 2.12.2 built with go1.26")
	t.Setenv("SENTINEL_TOOL_PATH", dirs)
	_, err := FindGolangciLint()
	if err == nil || !strings.Contains(err.Error(), "v2.12.2") || problem.Classify(err).Next != "sentinel doctor --fix" {
		t.Fatalf("got the error %v; expected one that names v2.12.2 and doctor", err)
	}
	pinnedDir := createFakeProgram(t, LinterName, "golangci-lint has version "+version.GolangciLint+" built with go1.26")
	t.Setenv("SENTINEL_TOOL_PATH", dirs+":"+pinnedDir)
	if program, err := FindGolangciLint(); err != nil || filepath.Dir(program) != pinnedDir {
		t.Fatalf("got %q, %v; expected the program in %s", program, err, pinnedDir)
	}
}
