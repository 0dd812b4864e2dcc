package snapshot

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/policies"
)

// ExplainMissingFiles returns a hint for a failed tool that names a missing submodule, or ignored files that the snapshot lacks, or "".
// isRelevant selects the ignored paths that could have caused the failure; a directory's path ends in a slash.
func (s *Snapshot) ExplainMissingFiles(ctx context.Context, isRelevant func(name string) bool) string {
	if len(s.missingSubmodules) > 0 {
		return fmt.Sprintf("This clone lacks the commit of the submodule %s; run: git submodule update --init --recursive",
			s.missingSubmodules[0])
	}
	ignored, _ := s.repo.ListIgnoredFiles(ctx, true) // on error there is no hint
	names := s.formatMissingFiles(ignored, isRelevant)
	if names == "" {
		return ""
	}
	return fmt.Sprintf("Checks see only what git stores, and git ignores %s. "+
		"Commit what the build needs, or list it under snapshot.include in %s.", names, policies.File)
}

// ExplainUntrackedFiles returns a hint that names the untracked files that satisfy isRelevant, or "".
// Such files can explain only a failure that the change introduced.
func (s *Snapshot) ExplainUntrackedFiles(ctx context.Context, isRelevant func(name string) bool) string {
	untracked, _ := s.repo.ListUntrackedFiles(ctx) // on error there is no hint
	names := s.formatMissingFiles(untracked, isRelevant)
	if names == "" {
		return ""
	}
	return "Checks see only what git stores. Not added to git: " + names
}

// formatMissingFiles joins the first names that satisfy isRelevant and do not exist in the snapshot.
func (s *Snapshot) formatMissingFiles(names []string, isRelevant func(name string) bool) string {
	const maxNames = 3
	names = slices.DeleteFunc(names, func(name string) bool { return exists(s.Path(name)) || !isRelevant(name) })
	return strings.Join(names[:min(len(names), maxNames)], ", ")
}
