//go:build unix

package toolchain

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/sentinel-gate/sentinel/internal/proc"
)

// createFakeGo returns a new directory that contains an executable called go.
func createFakeGo(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "go"), []byte("#!/bin/sh\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestFindGoAddsProgramToPath(t *testing.T) {
	dir := createFakeGo(t)
	t.Setenv("PATH", t.TempDir())
	t.Setenv("GOBIN", dir)
	program, err := FindGo()
	if expected := filepath.Join(dir, "go"); err != nil || program != expected || proc.FindExecutable("go") != expected {
		t.Fatalf("got %q, %v, and %q on PATH; expected %q", program, err, proc.FindExecutable("go"), expected)
	}
}

func TestFindGoIgnoresRelativeDirectories(t *testing.T) {
	t.Chdir(createFakeGo(t))
	t.Setenv(toolPathVariable, ".")
	if program, err := FindGo(); err == nil {
		t.Fatalf("got %s; expected an error", program)
	}
}
