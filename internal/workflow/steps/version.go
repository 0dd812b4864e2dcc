package steps

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/policies"
)

// classifyVersionBump implements `do: version`. The agent runs only if no message declares a bump, or to write the
// upgrade notes of a major one.
func (a *attempt) classifyVersionBump(ctx context.Context) (state.Outcome, error) {
	commits, err := a.change.ListCommits()
	if err != nil {
		return state.Outcome{}, err
	}
	bump := parseBump(a.formatDescription())
	for _, commit := range commits {
		bump = selectLargerBump(bump, parseBump(commit.Message))
	}
	isCode := func(path string) bool { return !(policies.Globs{"*.md", "/docs"}).MatchPath(path) }
	if bump == "" && !slices.ContainsFunc(a.paths, isCode) {
		bump = state.Patch
	}
	outcome := state.Outcome{Status: checks.Passed}
	if bump == "" || (bump == state.Major && a.hasAgent()) {
		outcome, err = a.runRole(ctx)
		if err != nil || outcome.Status != checks.Passed {
			return outcome, err
		}
		for _, finding := range outcome.Findings {
			bump = selectLargerBump(bump, state.Bump(strings.ToLower(finding.Rule)))
		}
	}
	if bump == "" {
		outcome.Status = checks.Inconclusive
		outcome.NewHead = ""
		outcome.Summary = "the agent reported none of major, minor and patch"
		return outcome, nil
	}
	outcome.Summary = strings.TrimSuffix(string(bump)+": "+outcome.Summary, ": ")
	outcome.RunUpdate.Bump = bump
	return outcome, nil
}

// selectLargerBump returns other if it is a valid bump that is larger than current, and otherwise current.
func selectLargerBump(current, other state.Bump) state.Bump {
	order := []state.Bump{state.Patch, state.Minor, state.Major}
	if slices.Index(order, other) > slices.Index(order, current) {
		return other
	}
	return current
}

// parseBump returns the bump that a Conventional Commits message declares, or "" for any other message.
func parseBump(message string) state.Bump {
	headerPattern := regexp.MustCompile(`^(?i)(feat|fix|perf|docs|test|chore|refactor|style|build|ci)(?:\([^)]*\))?(!?): `)
	footerPattern := regexp.MustCompile(`(?m)^BREAKING[ -]CHANGE: `)
	header := headerPattern.FindStringSubmatch(message)
	switch {
	case footerPattern.MatchString(message), header != nil && header[2] != "":
		return state.Major
	case header == nil:
		return ""
	case strings.EqualFold(header[1], "feat"):
		return state.Minor
	}
	return state.Patch
}

// versionTag is the release tag of a commit.
type versionTag struct {
	name   string
	exists bool
	// latestCommit is the commit of the highest existing version, or "".
	latestCommit git.ID
}

// selectVersionTag returns the highest release tag of commit in refs or, if it has none, the latest version incremented by bump.
func selectVersionTag(refs git.Refs, commit git.ID, bump state.Bump) versionTag {
	var tag versionTag
	latestVersion := "v0.0.0"
	for ref, id := range refs {
		name, isTag := strings.CutPrefix(ref, "refs/tags/")
		if !isTag || semver.Canonical(name) != name || semver.Prerelease(name) != "" {
			continue
		}
		if peeled := refs[ref+"^{}"]; peeled != "" {
			id = peeled
		}
		if id == commit && semver.Compare(name, tag.name) > 0 {
			tag.name = name
			tag.exists = true
		}
		if semver.Compare(name, latestVersion) > 0 {
			latestVersion = name
			tag.latestCommit = id
		}
	}
	if !tag.exists {
		tag.name = incrementVersion(latestVersion, bump)
	}
	return tag
}

// incrementVersion increments a canonical version. An empty bump increments the patch number.
func incrementVersion(version string, bump state.Bump) string {
	var major, minor, patch int
	_, _ = fmt.Sscanf(version, "v%d.%d.%d", &major, &minor, &patch)
	switch bump {
	case state.Major:
		return fmt.Sprintf("v%d.0.0", major+1)
	case state.Minor:
		return fmt.Sprintf("v%d.%d.0", major, minor+1)
	}
	return fmt.Sprintf("v%d.%d.%d", major, minor, patch+1)
}
