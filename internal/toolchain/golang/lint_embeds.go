package golang

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/policies"
)

// listIgnoredMatches returns the ignored files of the working tree that the go:embed pattern of the package in dir matches.
func listIgnoredMatches(ctx context.Context, repo *git.Repo, dir, pattern string) ([]string, error) {
	glob := path.Join(dir, strings.TrimPrefix(pattern, "all:"))
	prefix := glob
	if index := strings.IndexAny(glob, `*?[\`); index >= 0 {
		prefix = path.Dir(glob[:index] + "x")
	}
	ignoredFiles, err := repo.ListIgnoredFiles(ctx, false, prefix)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(ignoredFiles, func(name string) bool { return !matchesEmbedGlob(glob, name) }), nil
}

// matchesEmbedGlob reports whether glob matches the file name or a directory above it.
func matchesEmbedGlob(glob, name string) bool {
	return slices.ContainsFunc(toolchain.ListAncestors(name), func(candidate string) bool {
		isMatch, _ := path.Match(glob, candidate) // the compiler reports an invalid pattern
		return isMatch
	})
}

func formatEmbedHint(dir, pattern string) string {
	glob := path.Join(dir, strings.TrimPrefix(pattern, "all:"))
	return fmt.Sprintf("Checks see only what git stores, and git ignores %s, which go:embed needs. "+
		"List it under snapshot.include in %s on the target branch.", glob, policies.File)
}

// explainEmbedErrors returns a hint if one of compileErrors is about a go:embed pattern that matches only ignored files, or "".
func (l *Linter) explainEmbedErrors(ctx context.Context, compileErrors []toolchain.LintFinding) string {
	errorPattern := regexp.MustCompile(`pattern (.+?): (?:no matching files found|cannot embed directory)`)
	for _, finding := range compileErrors {
		match := errorPattern.FindStringSubmatch(finding.Message)
		if match == nil {
			continue
		}
		dir := path.Dir(finding.Path)
		if ignoredFiles, _ := listIgnoredMatches(ctx, l.env.Repo, dir, match[1]); len(ignoredFiles) > 0 { // on error there is no hint
			return formatEmbedHint(dir, match[1])
		}
	}
	return ""
}
