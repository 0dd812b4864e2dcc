package gocode

import (
	"bytes"
	"context"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
)

// MaxBatchSize is the maximum number of packages in one command, which keeps it within the command line limit of Windows.
const MaxBatchSize = 300

// Workspace runs Go tools in a snapshot. If Snapshot is nil, the first call of Enter opens one.
type Workspace struct {
	*snapshot.Snapshot
	// GoProgram is the path of the go command.
	GoProgram string
	// EnvironmentHash is a hash of the build inputs outside the tree: the go command, its settings and the included files.
	EnvironmentHash string

	repo    *git.Repo
	options snapshot.Options
}

// NewWorkspace locates the go command. The caller must call Close, unless it sets Snapshot itself.
func NewWorkspace(ctx context.Context, repo *git.Repo, options snapshot.Options) (*Workspace, error) {
	goProgram, err := toolchain.FindGo()
	if err != nil {
		return nil, err
	}
	snapshotHash, err := snapshot.HashInputs(ctx, repo, options.Policy)
	if err != nil {
		return nil, err
	}
	configDirectory, _ := os.UserConfigDir() // If there is none, `go env -w` cannot have written settings.
	hashParts := []string{snapshotHash, cache.FingerprintFile(goProgram), cache.FingerprintFile(filepath.Join(configDirectory, "go", "env"))}
	buildVariables := []string{
		"GOENV", "GOFLAGS", "GOOS", "GOARCH", "GOEXPERIMENT", "GOTOOLCHAIN", "GODEBUG", "CGO_ENABLED", "CGO_CFLAGS", "CGO_LDFLAGS",
		"CGO_CPPFLAGS", "CGO_CXXFLAGS", "CC", "CXX", "PKG_CONFIG_PATH", "GOROOT", "GOAMD64", "GOARM", "GOARM64", "GOFIPS140",
	}
	for _, name := range buildVariables {
		hashParts = append(hashParts, os.Getenv(name))
	}
	return &Workspace{GoProgram: goProgram, EnvironmentHash: hashStrings(hashParts...), repo: repo, options: options}, nil
}

// IsOpen reports whether the snapshot is open.
func (w *Workspace) IsOpen() bool { return w.Snapshot != nil }

// Close releases the snapshot, if it is open.
func (w *Workspace) Close() {
	if w.IsOpen() {
		w.Snapshot.Close()
	}
}

// CheckoutPackage checks out the tree of pkg, and links the external directories of its module.
func (w *Workspace) CheckoutPackage(ctx context.Context, pkg *Package) error {
	if pkg.tree.err != nil {
		return pkg.tree.err
	}
	if !w.IsOpen() {
		opened, err := snapshot.Open(ctx, w.repo, w.options)
		if err != nil {
			return err
		}
		w.Snapshot = opened
	}
	if err := w.Checkout(ctx, pkg.tree.ID); err != nil {
		return err
	}
	return w.LinkExternalDirectories(pkg.Module)
}

// LinkExternalDirectories makes the relative paths by which module refers to modules outside the tree resolve in the snapshot.
func (w *Workspace) LinkExternalDirectories(module *Module) error {
	for _, dir := range slices.Sorted(slices.Values(module.externalDirectories)) { // A parent sorts before its children.
		if !filepath.IsAbs(dir) {
			if err := w.CopyFromWorkTree(dir); err != nil {
				return err
			}
		}
	}
	return nil
}

// StripByteOrderMarks removes the byte order marks from the files of pkg in the snapshot. The
// compiler accepts one only at the start of a file, and `go test -cover` prepends a line.
func (w *Workspace) StripByteOrderMarks(pkg *Package) error {
	for _, baseName := range pkg.code.ByteOrderMarkFiles {
		file := pkg.tree.findEntry(path.Join(pkg.Dir, baseName))
		if err := w.WriteFile(file.Path, bytes.TrimPrefix(pkg.tree.readFile(file), []byte(byteOrderMark))); err != nil {
			return err
		}
	}
	return nil
}

// InvalidateNativeBuilds writes a header with the hash of its possible includes to each package with native code that the
// tests of packages link. Go's build cache covers the headers in a package's directory, and no included file elsewhere.
func (w *Workspace) InvalidateNativeBuilds(packages []*Package) error {
	isVisited := map[*Package]bool{}
	for _, pkg := range packages {
		for _, linked := range append(pkg.ListDependencies(), pkg) {
			if isVisited[linked] || !linked.code.hasNativeCode() {
				continue
			}
			isVisited[linked] = true
			content := "// " + linked.code.indirectInputHash + "\n"
			if err := w.WriteFile(path.Join(linked.Dir, "sentinel_includes.h"), []byte(content)); err != nil {
				return err
			}
		}
	}
	return nil
}

// BuildCommand returns a command that runs program with args followed by packages, which must belong to one module.
func (w *Workspace) BuildCommand(program string, args []string, packages []*Package) proc.Tool {
	module := packages[0].Module
	workFile := "off" // A go.work that git does not store is not part of the change.
	if module.WorkFile != "" {
		workFile = w.Path(module.WorkFile)
	}
	args = slices.Clone(args)
	for _, pkg := range packages {
		args = append(args, module.FormatPattern(pkg.Dir))
	}
	return proc.Tool{Path: program, Args: args, Dir: w.Path(module.Dir), Env: []string{"GOWORK=" + workFile, "GO111MODULE=on"}}
}

// IsExcludedByConstraints reports whether output states that build constraints exclude all files of pkg.
// `./...` skips such a package, but naming it as an argument is an error.
func (w *Workspace) IsExcludedByConstraints(pkg *Package, output string) bool {
	message := "build constraints exclude all Go files in " + w.Path(pkg.Dir)
	return strings.Contains(output+"\n", message+"\n") || strings.Contains(output, strings.ReplaceAll(message, `\`, `\\`)+`"`)
}

// ExplainIgnoredFiles returns a hint that names the ignored files whose absence from the snapshot could explain output, or "".
func (w *Workspace) ExplainIgnoredFiles(ctx context.Context, pkg *Package, output string) string {
	return w.ExplainMissingFiles(ctx, pkg.NewRequiredFileMatcher(output))
}

// ExplainUntrackedFiles returns a hint that names the untracked files whose absence from the snapshot could explain output, or "".
func (w *Workspace) ExplainUntrackedFiles(ctx context.Context, pkg *Package, output string) string {
	return w.Snapshot.ExplainUntrackedFiles(ctx, pkg.NewRequiredFileMatcher(output))
}

// NewRequiredFileMatcher returns a predicate for the paths whose absence could make p fail with
// output: source files of p or of its dependencies, files that they embed, and files that output names.
func (p *Package) NewRequiredFileMatcher(output string) func(name string) bool {
	var dirs, embedPatterns []string
	for _, linked := range append(p.ListDependencies(), p) {
		dirs = append(dirs, linked.Dir)
		for _, pattern := range slices.Concat(linked.code.EmbedPatterns, linked.tests.EmbedPatterns) {
			if strings.Contains(output, pattern+": ") {
				embedPatterns = append(embedPatterns, path.Join(linked.Dir, pattern))
			}
		}
	}
	return func(name string) bool {
		if IsSource(name) && slices.Contains(dirs, path.Dir(name)) {
			return true
		}
		if slices.ContainsFunc(embedPatterns, func(pattern string) bool { return overlapsPattern(pattern, name) }) {
			return true
		}
		baseName := path.Base(name)
		return baseName != "go.work" && strings.Contains(output, baseName) &&
			regexp.MustCompile(`[\s/"']`+regexp.QuoteMeta(strings.ToValidUTF8(baseName, ""))+`([\s/"':;)]|$)`).MatchString(output)
	}
}

// overlapsPattern reports whether the path name is a match of the glob pattern, or a parent or a descendant of one.
func overlapsPattern(pattern, name string) bool {
	patternElements, nameElements := strings.Split(pattern, "/"), strings.Split(path.Clean(name), "/")
	for i := range min(len(patternElements), len(nameElements)) {
		if isMatch, _ := path.Match(patternElements[i], nameElements[i]); !isMatch {
			return false
		}
	}
	return true
}

// Diagnostic is one error of the compiler or the go command.
type Diagnostic struct {
	Path    string
	Line    int
	Message string
}

// ParseDiagnostics parses the lines of the form FILE:LINE: MESSAGE in the output of a tool
// that ran in dir. It omits those whose file is not in the tree of pkg.
func (w *Workspace) ParseDiagnostics(pkg *Package, dir, output string) []Diagnostic {
	var diagnostics []Diagnostic
	for _, match := range compilePatterns().diagnostic.FindAllStringSubmatch(output, -1) {
		name := path.Join(dir, filepath.ToSlash(match[1]))
		if filepath.IsAbs(match[1]) {
			name = w.Rel(match[1])
		}
		if line, err := strconv.Atoi(match[2]); err == nil && pkg.tree.isFile(name) {
			diagnostics = append(diagnostics, Diagnostic{Path: name, Line: line, Message: w.RelativizePaths(strings.TrimSpace(match[3]))})
		}
	}
	return diagnostics
}
