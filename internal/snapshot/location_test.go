//go:build unix

package snapshot

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestSelectVisibleRoot(t *testing.T) {
	home, sharedDir, occupiedDir := t.TempDir(), t.TempDir(), t.TempDir()
	if hasDotComponent(home) {
		t.Skip("the temporary directory is below a dot-directory")
	}
	rootName := fmt.Sprintf("sentinel-snapshots-%d", os.Getuid())
	if err := os.Symlink(home, filepath.Join(occupiedDir, rootName)); err != nil {
		t.Fatal(err)
	}
	visibleRoot, hiddenRoot := filepath.Join(home, "Caches", "snapshots"), filepath.Join(home, ".cache", "snapshots")
	tests := []struct {
		name, defaultRoot string
		sharedDirs        []string
		expected          string
	}{
		{"no dot-directory", visibleRoot, []string{sharedDir}, visibleRoot},
		{"dot-directory", hiddenRoot, []string{filepath.Join(home, "missing"), sharedDir}, filepath.Join(sharedDir, rootName)},
		{"the name is taken by a link", hiddenRoot, []string{occupiedDir}, hiddenRoot},
	}
	for _, test := range tests {
		if actual := selectVisibleRoot(test.defaultRoot, test.sharedDirs...); actual != test.expected {
			t.Errorf("%s: the root is %s, expected %s", test.name, actual, test.expected)
		}
	}
}
