package dependencies

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/policies"
)

// FindOutdated reports the direct Go dependencies that a change adds or updates to a version below the latest
// release.
func FindOutdated(ctx context.Context, in *checks.Input) (findings []checks.Finding, queryCount int, err error) {
	dependencies, _, err := listEditedDependencies(in)
	if err != nil {
		return nil, 0, err
	}
	for _, edited := range dependencies {
		isSameVersion := func(base baseDependency) bool { return base.source == edited.source && base.version == edited.version }
		if edited.isNPM() || edited.isIndirect || module.Check(edited.source, edited.version) != nil ||
			slices.ContainsFunc(edited.baseVersions, isSameVersion) {
			continue
		}
		latestVersion, err := queryLatestVersion(ctx, in, edited.source)
		if err != nil {
			return nil, queryCount, err
		}
		queryCount++
		if semver.Compare(edited.version, latestVersion) < 0 {
			findings = append(findings, checks.Finding{Rule: "outdated", Severity: policies.Low, Path: edited.manifest, Line: edited.line,
				Message: fmt.Sprintf("%s is behind %s", edited.declaredDependency, latestVersion)})
		}
	}
	return findings, queryCount, nil
}

// queryLatestVersion runs go list outside any module, so that the repository's directives do not apply.
func queryLatestVersion(ctx context.Context, in *checks.Input, modulePath string) (string, error) {
	goTool, err := toolchain.FindGo()
	if err != nil {
		return "", err
	}
	dir, err := in.Repo.CreateTempDir()
	if err != nil {
		return "", err
	}
	var stdout, stderr strings.Builder
	exitCode, err := proc.Tool{
		Path: goTool, Args: []string{"list", "-m", "-f", "{{.Version}}", modulePath + "@latest"}, Dir: dir,
		Env: standaloneGoEnv, Stdout: &stdout, Stderr: &stderr, Timeout: lookupTimeout,
	}.Run(ctx)
	if err != nil {
		return "", err
	}
	if exitCode != 0 {
		return "", problem.Blockedf("cannot find the newest release of %s: %s", modulePath, strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSpace(stdout.String()), nil
}
