package golang

import (
	"context"
	"debug/buildinfo"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/mod/semver"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/internal/version"
	"github.com/sentinel-gate/sentinel/policies/tools"
)

const golangciModule = "github.com/golangci/golangci-lint/v2"

func getInstallCommand() string { return tools.Lookup(LinterName).Install }

// FindGolangciLint returns the path of a golangci-lint that is at least the pinned version; earlier versions can report
// the cached findings of another directory. It prefers the copy that Sentinel installed, so that a team gets the same findings.
func FindGolangciLint() (string, error) {
	if _, err := toolchain.FindGo(); err != nil {
		return "", err
	}
	bundledDir := filepath.Join(toolchain.GetExecutableDirectory(), "..", "libexec", "sentinel")
	var outdatedErr error
	for _, dir := range toolchain.ListSearchDirectories(getInstallDirectory(), bundledDir) {
		program := proc.FindExecutable(filepath.Join(dir, LinterName))
		if program == "" {
			continue
		}
		programVersion := ReadGolangciLintVersion(program)
		if programVersion == "" || semver.Compare(programVersion, version.GolangciLint) >= 0 {
			return program, nil
		}
		if outdatedErr == nil {
			outdatedErr = problem.Blockedf("golangci-lint %s (%s) is too old: Sentinel needs %s or newer",
				programVersion, program, version.GolangciLint).WithNextStep(getInstallCommand())
		}
	}
	if outdatedErr != nil {
		return "", outdatedErr
	}
	return "", problem.Blockedf("golangci-lint is not installed").WithNextStep(getInstallCommand())
}

// ReadGolangciLintVersion returns the version of program, such as "v2.15.0", or "" if it reports none.
func ReadGolangciLintVersion(program string) string {
	if info, err := buildinfo.ReadFile(program); err == nil && info.Main.Path == golangciModule && semver.IsValid(info.Main.Version) {
		return semver.Canonical(info.Main.Version) // a release build can end in +dirty
	}
	// A packager's build or a version manager's script has no module version, so it must be run.
	store := cache.Open()
	key := cache.NewKey("golangci-lint version", cache.FingerprintFile(program))
	if cached, ok := cache.Get[string](store, key); ok {
		return cached
	}
	var output strings.Builder
	_, _ = proc.Tool{Path: program, Args: []string{"--version"}, Stdout: &output, Timeout: time.Minute}.Run(context.Background())
	_, rest, _ := strings.Cut(output.String(), " version ")
	word, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	programVersion := semver.Canonical("v" + strings.TrimPrefix(word, "v"))
	// An outdated version is not cached, because an upgrade does not modify a version manager's script.
	if semver.Compare(programVersion, version.GolangciLint) >= 0 {
		cache.Put(store, key, programVersion)
	}
	return programVersion
}

// InstallGolangciLint builds the pinned golangci-lint in Sentinel's data directory, and writes the build output to log.
// goVersion, if set, is the toolchain to build it with. It needs no root privileges and does not replace the user's copy.
func InstallGolangciLint(ctx context.Context, goVersion string, log io.Writer) error {
	goProgram, err := toolchain.FindGo()
	if err != nil {
		return err
	}
	dir := getInstallDirectory()
	if !filepath.IsAbs(dir) {
		return problem.Blockedf("there is no home directory to install golangci-lint in").WithNextStep("set HOME, then run: " + getInstallCommand())
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	// The build goes to a staging directory, so that a killed build leaves no truncated program.
	cache.PruneOldEntries(dir, "tmp-", 4) // the newest staging directories may belong to running builds
	stagingDir, err := os.MkdirTemp(dir, "tmp-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(stagingDir) }()
	variables := []string{"GOBIN=" + stagingDir, "GOFLAGS=-buildvcs=false", "GOOS=", "GOARCH=", "CGO_ENABLED=0"}
	if goVersion != "" {
		variables = append(variables, "GOTOOLCHAIN="+goVersion)
	}
	exitStatus, err := proc.Tool{
		Path: goProgram, Dir: stagingDir, Stdout: log, Stderr: log,
		Args: []string{"install", golangciModule + "/cmd/golangci-lint@" + version.GolangciLint},
		Env:  variables,
	}.Run(ctx)
	if err != nil {
		return fmt.Errorf("install golangci-lint: %w", err)
	}
	program := proc.FindExecutable(filepath.Join(stagingDir, LinterName))
	if exitStatus != 0 || program == "" {
		return problem.Blockedf("go could not install golangci-lint %s", version.GolangciLint).
			WithNextStep("fix the error that go reported, then run: " + getInstallCommand())
	}
	return os.Rename(program, filepath.Join(dir, filepath.Base(program)))
}

// getInstallDirectory returns the directory for Sentinel's copy of golangci-lint.
// Its name contains the pinned version, so that an upgrade of Sentinel does not use an earlier copy.
func getInstallDirectory() string {
	dataDir := os.Getenv("XDG_DATA_HOME")
	if !filepath.IsAbs(dataDir) {
		home, _ := os.UserHomeDir()
		dataDir = filepath.Join(home, ".local", "share")
	}
	return filepath.Join(dataDir, "sentinel", "golangci-lint-"+version.GolangciLint)
}
