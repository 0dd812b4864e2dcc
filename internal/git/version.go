package git

import (
	"context"
	"fmt"
	"os"

	"golang.org/x/mod/semver"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/version"
)

// DetectVersion returns git's major and minor version, such as "2.39".
func DetectVersion(ctx context.Context) (string, error) {
	path, err := findGitExecutable()
	if err != nil {
		return "", err
	}
	store := cache.Open()
	key := cache.NewKey("git version", cache.FingerprintFile(path))
	if cached, ok := cache.Get[string](store, key); ok && IsVersionAtLeast(cached, version.MinGit) {
		return cached, nil
	}
	output, err := runner{env: normalizeEnv(os.Environ())}.runGit(ctx, "version")
	if err != nil {
		return "", err
	}
	var major, minor int
	if _, err := fmt.Sscanf(output, "git version %d.%d", &major, &minor); err != nil {
		return "", fmt.Errorf("cannot read git's version from %q", output)
	}
	gitVersion := fmt.Sprintf("%d.%d", major, minor)
	cache.Put(store, key, gitVersion)
	return gitVersion, nil
}

// IsVersionAtLeast reports whether actual is minimum or later. Both have the form MAJOR.MINOR.
func IsVersionAtLeast(actual, minimum string) bool {
	return semver.Compare("v"+actual, "v"+minimum) >= 0
}

func requireMinVersion(ctx context.Context) error {
	gitVersion, err := DetectVersion(ctx)
	if err != nil {
		return err
	}
	if !IsVersionAtLeast(gitVersion, version.MinGit) {
		return problem.Blockedf("git %s is too old: Sentinel needs %s or newer", gitVersion, version.MinGit).
			WithNextStep("upgrade git (apt install git, brew install git), then run: sentinel doctor")
	}
	return nil
}
