package golang

import (
	"bytes"
	"context"
	"fmt"
	"go/build"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/internal/toolchain/golang/gocode"
)

// platform is a value of GOOS and GOARCH.
type platform struct{ system, architecture string }

func (p platform) String() string { return p.system + "/" + p.architecture }

// listPlatforms returns the platforms that a file can be linted for, in order of preference.
func listPlatforms() []platform {
	const names = "linux/amd64 darwin/arm64 windows/amd64 linux/arm64 darwin/amd64 windows/arm64 freebsd/amd64 openbsd/amd64 " +
		"netbsd/amd64 dragonfly/amd64 solaris/amd64 illumos/amd64 aix/ppc64 js/wasm wasip1/wasm plan9/amd64 " +
		"linux/386 linux/arm linux/riscv64 linux/ppc64le linux/s390x linux/loong64 linux/mips64le windows/386"
	var platforms []platform
	for name := range strings.FieldsSeq(names) {
		system, architecture, _ := strings.Cut(name, "/")
		platforms = append(platforms, platform{system, architecture})
	}
	return platforms
}

// includesFile reports whether a build for p with tags and without cgo includes the file name, whose content is source.
func (p platform) includesFile(name string, source []byte, tags []string) bool {
	buildContext := build.Default
	buildContext.GOOS, buildContext.GOARCH = p.system, p.architecture
	buildContext.CgoEnabled = false
	buildContext.BuildTags = tags
	buildContext.OpenFile = func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(source)), nil }
	isIncluded, err := buildContext.MatchFile(".", path.Base(name))
	return isIncluded && err == nil
}

func mayUseCgo(source []byte) bool {
	return bytes.Contains(source, []byte(`import "C"`)) || bytes.Contains(source, []byte("\t\"C\"\n"))
}

// hasBuildConstraint reports whether the name or the source of a file can exclude it from a build.
func hasBuildConstraint(name string, source []byte) bool {
	return bytes.Contains(source, []byte("//go:build")) || bytes.Contains(source, []byte("+build")) || mayUseCgo(source) ||
		!platform{"none", "none"}.includesFile(name, source, nil)
}

// lintExcludedFiles extends report, of pkg, to its changed files that build constraints exclude on this machine.
// Each is linted for a platform that includes it, or else reported as unchecked.
func (l *Linter) lintExcludedFiles(ctx context.Context, batch lintBatch, pkg *gocode.Package, report *toolchain.LintReport) error {
	constrainedFiles := batch.exemptions[pkg.Dir].constrainedFiles
	if len(constrainedFiles) == 0 {
		return nil
	}
	tags, err := l.listBuildTags(l.env.ConfigSource, pkg.Module.Dir)
	if err != nil {
		return err
	}
	ignoredNames, err := l.listIgnoredFiles(ctx, pkg, slices.Concat(tags, batch.exemptions[pkg.Dir].otherTags))
	if err != nil {
		return err
	}
	platforms := listPlatforms()
	filesByPlatformIndex := map[int][]string{}
	for _, name := range constrainedFiles {
		if !slices.Contains(ignoredNames, path.Base(name)) {
			continue
		}
		source, err := os.ReadFile(l.workspace.Path(name))
		if err != nil {
			return err
		}
		index := slices.IndexFunc(platforms, func(p platform) bool { return p.includesFile(name, source, tags) })
		switch {
		case mayUseCgo(source):
			addUncheckedNotices(report, []string{name}, "it uses cgo, which is off or cannot build it on this platform", "")
		case index < 0:
			addUncheckedNotices(report, []string{name}, "its build constraint needs a tag that run.build-tags does not list", "")
		default:
			filesByPlatformIndex[index] = append(filesByPlatformIndex[index], name)
		}
	}
	for _, index := range slices.Sorted(maps.Keys(filesByPlatformIndex)) {
		if err := l.lintForPlatform(ctx, batch, pkg, platforms[index], filesByPlatformIndex[index], report); err != nil {
			return err
		}
	}
	return nil
}

// listIgnoredFiles returns the base names of the Go files of pkg that the go command excludes with tags.
func (l *Linter) listIgnoredFiles(ctx context.Context, pkg *gocode.Package, tags []string) ([]string, error) {
	args := []string{"list", "-e", "-find", "-f", `{{join .IgnoredGoFiles "\n"}}`}
	if len(tags) > 0 {
		args = append(args, "-tags="+strings.Join(tags, ","))
	}
	var stdout, stderr strings.Builder
	tool := l.workspace.BuildCommand(l.workspace.GoProgram, args, []*gocode.Package{pkg})
	tool.Stdout, tool.Stderr = &stdout, &stderr
	exitStatus, err := l.workspace.Run(ctx, tool)
	if err != nil {
		return nil, err
	}
	if exitStatus != 0 {
		return nil, l.newRunError(ctx, pkg, exitStatus, stderr.String())
	}
	return strings.Split(stdout.String(), "\n"), nil
}

// lintForPlatform lints pkg for target, and adds the findings in files to report. If the package does not
// compile for a reason that may lie outside files, it reports them as unchecked instead.
func (l *Linter) lintForPlatform(
	ctx context.Context, batch lintBatch, pkg *gocode.Package, target platform, files []string, report *toolchain.LintReport,
) error {
	l.env.Progress(fmt.Sprintf("running %s on %s for %s", LinterName, pkg.Dir, target))
	batch.packages = []*gocode.Package{pkg}
	// golangci-lint's cache key has no platform, so a shared cache would return the findings of another one.
	cacheRoot := cache.Dir()
	if l.env.Cache.IsInMemory() {
		cacheRoot = l.workspace.TempDir()
	}
	batch.variables = []string{
		"GOOS=" + target.system, "GOARCH=" + target.architecture, "CGO_ENABLED=0",
		"GOLANGCI_LINT_CACHE=" + filepath.Join(cacheRoot, "golangci-lint-"+target.system+"-"+target.architecture),
	}
	issues, _, err := l.runLinters(ctx, batch)
	if runErr := toolchain.AsRunError(err); runErr != nil {
		addUncheckedNotices(report, files, "golangci-lint cannot run for "+target.String(), runErr.Error())
		report.InputHash = ""
		return nil
	}
	if err != nil {
		return err
	}
	findings := l.convertIssues(issues, pkg)
	for _, finding := range findings {
		isInFiles := slices.Contains(files, finding.Path) && !strings.HasPrefix(finding.Message, "could not import")
		if finding.Failure && (!isInFiles || l.hasCgoFile(pkg)) {
			detail := fmt.Sprintf("%s:%d: %s", finding.Path, finding.Line, finding.Message)
			addUncheckedNotices(report, files, "its package does not compile for "+target.String()+" without cgo", detail)
			report.InputHash = ""
			return nil
		}
	}
	for _, finding := range findings {
		if slices.Contains(files, finding.Path) {
			finding.Detail = "Found with GOOS=" + target.system + " GOARCH=" + target.architecture + "."
			report.Findings = append(report.Findings, finding)
		}
	}
	return nil
}

// hasCgoFile reports whether a file of pkg in the snapshot imports "C". A cross build omits its declarations.
func (l *Linter) hasCgoFile(pkg *gocode.Package) bool {
	return slices.ContainsFunc(pkg.ListSourceFiles(), func(name string) bool {
		source, err := os.ReadFile(l.workspace.Path(name))
		return err == nil && mayUseCgo(source)
	})
}

func addUncheckedNotices(report *toolchain.LintReport, files []string, reason, detail string) {
	for _, name := range files {
		notice := toolchain.NewUncheckedFinding(name, "this file was not linted: "+reason)
		notice.Detail = detail
		report.Notices = append(report.Notices, notice)
	}
}
