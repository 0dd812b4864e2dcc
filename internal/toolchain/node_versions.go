package toolchain

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/sentinel-gate/sentinel/internal/text"
)

func getNvmDirectory() string {
	home, _ := os.UserHomeDir() // without a home directory the path is relative, and findNvmVersion ignores it
	return cmp.Or(os.Getenv("NVM_DIR"), filepath.Join(home, ".nvm"))
}

// findPinnedNode returns the bin directory of the nvm installation that the nearest version file in directories names, or "".
// It returns "" if a shell has activated nvm, because PATH then has the version that the user selected.
func findPinnedNode(directories []string) string {
	if os.Getenv("NVM_BIN") != "" {
		return ""
	}
	for _, directory := range directories {
		for _, name := range []string{".nvmrc", ".node-version"} {
			if version := readVersionFile(filepath.Join(directory, name)); version != "" {
				return findNvmVersion(version)
			}
		}
	}
	return ""
}

// findNvmVersion returns the bin directory of the newest nvm installation that matches version, a number or an alias, or "".
func findNvmVersion(version string) string {
	const maxAliasDepth = 4
	root := getNvmDirectory()
	if !filepath.IsAbs(root) {
		return ""
	}
	for range maxAliasDepth {
		if filepath.IsLocal(version) {
			version = cmp.Or(readVersionFile(filepath.Join(root, "alias", version)), version)
		}
	}
	prefix := "v" + strings.TrimPrefix(version, "v") + "."
	if version == "node" || version == "stable" {
		prefix = "v"
	}
	entries, _ := os.ReadDir(filepath.Join(root, "versions", "node")) // without this directory, no version is installed
	var matches []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name()+".", prefix) {
			matches = append(matches, entry.Name())
		}
	}
	if len(matches) == 0 {
		return ""
	}
	return filepath.Join(root, "versions", "node", slices.MaxFunc(matches, semver.Compare), "bin")
}

// readVersionFile returns the first line of file, or "" if it is unreadable.
func readVersionFile(file string) string {
	const maxBytes = 4096
	data, _ := text.ReadFile(file, maxBytes)
	line, _, _ := strings.Cut(string(data), "\n")
	return strings.TrimSpace(line)
}
