package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/version"
)

// peers maps each tool to its source: a Go module, or an npm package with a native binary. The Node wrappers
// of those packages are not timed.
var peers = map[string]struct{ module, npm, binary string }{
	"gitleaks":      {module: "github.com/zricethezav/gitleaks/v8@v8.30.1"},
	"betterleaks":   {module: "github.com/betterleaks/betterleaks@v1.10.1"},
	"golangci-lint": {module: "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@" + version.GolangciLint},
	"lefthook":      {npm: "lefthook@2.3.3", binary: "node_modules/lefthook-*/bin/lefthook"},
	"govulncheck":   {module: "golang.org/x/vuln/cmd/govulncheck@" + version.Govulncheck},
	"prek":          {npm: "@j178/prek@0.5.3", binary: "node_modules/@j178/prek-*/prek"},
}

// npmVersions pins the npm packages that the rows load.
var npmVersions = map[string]string{
	"eslint":               "9.39.5",
	"eslint-plugin-import": "2.32.0",
	"typescript":           "5.9.3",
	"typescript-eslint":    "8.79.0",
	"c8":                   "12.0.0",
}

// linkNodeModules installs the missing packages of names, and links node_modules into the clone of benchCase.
func (b *benchmarkRun) linkNodeModules(benchCase *benchmarkCase, names ...string) {
	dir := b.ensurePeersDirectory()
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(dir, "node_modules", name)); err != nil {
			b.installNPMPackage(name + "@" + npmVersions[name])
		}
	}
	must(os.Symlink(filepath.Join(dir, "node_modules"), filepath.Join(benchCase.dir, "node_modules")))
}

func (b *benchmarkRun) ensurePeersDirectory() string {
	if b.peersDirectory == "" {
		cache, err := os.UserCacheDir()
		must(err)
		b.peersDirectory = filepath.Join(cache, "sentinel-bench")
	}
	must(os.MkdirAll(b.peersDirectory, 0o755))
	return getAbsolutePath(b.peersDirectory)
}

func (b *benchmarkRun) installNPMPackage(packageSpec string) {
	dir := b.ensurePeersDirectory()
	fmt.Printf("  installing %s in %s\n", packageSpec, dir)
	b.newUserRunner(dir).runCommand("npm", "install", "--prefix", dir, "--ignore-scripts", packageSpec)
}

// ensureTool installs the peer name if it is missing, links it into the first PATH directory, and returns that
// path.
func (b *benchmarkRun) ensureTool(name string) string {
	if b.tools[name] != "" {
		return b.tools[name]
	}
	dir := b.ensurePeersDirectory()
	peer := peers[name]
	findBinary := func() string {
		for _, pattern := range []string{name, "bin/" + name, peer.binary} {
			matches, _ := filepath.Glob(filepath.Join(dir, pattern)) // a malformed pattern has no matches
			for _, match := range matches {
				if proc.FindExecutable(match) != "" {
					return match
				}
			}
		}
		if peer.module != "" {
			return proc.FindExecutable(name)
		}
		return ""
	}
	if isMissing := findBinary() == ""; isMissing && peer.module != "" {
		fmt.Printf("  installing %s in %s\n", peer.module, dir)
		b.newUserRunner(dir, "GOBIN="+filepath.Join(dir, "bin")).runCommand("go", "install", peer.module)
	} else if isMissing {
		b.installNPMPackage(peer.npm)
	}
	binaryPath := findBinary()
	if binaryPath == "" {
		must(fmt.Errorf("%s is not in %s after its install: put its binary there", name, dir))
	}
	b.tools[name] = filepath.Join(b.root, "bin", name)
	must(os.Symlink(binaryPath, b.tools[name]))
	return b.tools[name]
}
