package toolchain

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/text"
)

// formatInstallCommand adapts the shell command install, of a definition, to the package manager of the project in dir of workTree.
func formatInstallCommand(workTree, dir, install string) string {
	findNearest := func(name string) string {
		for _, ancestor := range ListAncestors(dir) {
			if _, err := os.Stat(filepath.Join(workTree, ancestor, name)); err == nil {
				return ancestor
			}
		}
		return ""
	}
	if strings.HasPrefix(install, "pip install ") && findNearest("uv.lock") != "" {
		return "uv " + install
	}
	packageName, isNodePackage := strings.CutPrefix(install, "npm install --save-dev ")
	if !isNodePackage {
		return install
	}
	manager, installDir := "npm", cmp.Or(findNearest("package-lock.json"), findNearest("package.json"), ".")
	for _, lockFile := range []struct{ name, manager string }{{"yarn.lock", "yarn"}, {"bun.lock", "bun"}, {"pnpm-lock.yaml", "pnpm"}} {
		if lockDir := findNearest(lockFile.name); lockDir != "" {
			manager, installDir = lockFile.manager, lockDir
		}
	}
	command := manager + " add -D " + packageName
	for _, ancestor := range ListAncestors(dir) {
		manifest, _ := os.ReadFile(filepath.Join(workTree, path.Join(ancestor, "package.json"))) // most directories have none
		if strings.Contains(string(manifest), `"`+packageName+`": "`) {
			command = manager + " install"
		}
	}
	if installDir != "." {
		return "cd " + text.QuoteShellWord(installDir) + " && " + command
	}
	return command
}
