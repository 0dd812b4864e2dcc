package golang

import (
	"context"
	"debug/buildinfo"
	goversion "go/version"
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/toolchain/golang/gocode"
)

// isGoVersionError reports whether golangci-lint printed output because it was built with too old a Go.
func isGoVersionError(output string) bool {
	return strings.Contains(output, "used to build golangci-lint is lower than") || strings.Contains(output, "(application built with go")
}

// isBuiltWithOlderGo reports whether program was built with an earlier language version than that of goVersion, such as "go1.27.1".
func isBuiltWithOlderGo(program, goVersion string) bool {
	info, err := buildinfo.ReadFile(program)
	return err == nil && goversion.Compare(goversion.Lang(info.GoVersion), goversion.Lang(goVersion)) < 0
}

// readGoVersion returns the version of the toolchain that goTool, a go command without arguments, selects.
// It returns "" if that toolchain cannot be started.
func readGoVersion(ctx context.Context, goTool proc.Tool, run func(context.Context, proc.Tool) (int, error)) string {
	var stdout strings.Builder
	goTool.Args, goTool.Stdout = []string{"env", "GOVERSION"}, &stdout
	if exitStatus, err := run(ctx, goTool); err != nil || exitStatus != 0 {
		return ""
	}
	goVersion, _, _ := strings.Cut(strings.TrimSpace(stdout.String()), " ")
	return goVersion
}

// removeUnusedToolchainLine deletes the toolchain line from the snapshot's go.mod of pkg if the go command does not follow it,
// as with GOTOOLCHAIN=local. golangci-lint would otherwise reject a version that is not in use. It reports whether it deleted one.
func (l *Linter) removeUnusedToolchainLine(ctx context.Context, batch lintBatch) (bool, error) {
	pkg := batch.packages[0]
	goVersion := readGoVersion(ctx, l.workspace.BuildCommand(l.workspace.GoProgram, nil, []*gocode.Package{pkg}), l.workspace.Run)
	name := path.Join(pkg.Module.Dir, "go.mod")
	content, err := os.ReadFile(l.workspace.Path(name))
	if err != nil {
		return false, err
	}
	pattern := regexp.MustCompile(`(?m)^[ \t]*toolchain[ \t]+(\S+).*$`)
	match := pattern.FindSubmatch(content)
	if match == nil || goVersion == "" || goversion.Compare(goVersion, string(match[1])) >= 0 {
		return false, nil
	}
	if err := l.workspace.WriteFile(name, pattern.ReplaceAll(content, nil)); err != nil {
		return false, err
	}
	return true, nil
}

// newGoVersionError returns the error for a golangci-lint that was built with an older Go than the module in dir uses.
func newGoVersionError(custom customBuild, dir, detail string) error {
	nextStep := getInstallCommand()
	if custom.program != "" {
		nextStep = "with that version of Go first on PATH, run: " + custom.formatBuildCommand()
	}
	return problem.Blockedf("%s needs a newer Go than golangci-lint was built with, so it must be rebuilt: %s",
		path.Join(dir, "go.mod"), detail).WithNextStep(nextStep)
}
