package secrets

import (
	"context"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
)

// filterPreexisting removes the hits whose secret the base already contains, in the same file or in a file
// that no longer contains it. A copy in an additional file counts as new.
func filterPreexisting(ctx context.Context, change *checks.Change, scanned scanResult) ([]secretHit, error) {
	hits := scanned.hits
	if change.IsWholeTree || (change.Base == change.Repo.EmptyTree() && len(change.Upstream) == 0) {
		return hits, nil
	}
	var netRevisions []fileRevision
	if change.Head != "" { // an already published commit may have removed the secret from its file
		files, err := change.Repo.ListChangedEntries(ctx, change.Base, change.Head)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			netRevisions = appendRevisions(netRevisions, "", file)
		}
	}
	blobsByPath := map[string][]git.ID{} // the new versions of each path; an empty id for a deleted file
	for _, hit := range hits {
		blobsByPath[hit.path] = nil
	}
	delete(blobsByPath, "")
	for _, revision := range append(netRevisions, scanned.revisions...) {
		if !revision.isAdded && !slices.Contains(blobsByPath[revision.path], revision.id) {
			blobsByPath[revision.path] = append(blobsByPath[revision.path], revision.id)
		}
	}
	var err error
	for _, tree := range change.ListBaseTrees() {
		for path, newBlobs := range blobsByPath {
			hits, err = filterPreexistingInFile(change.Repo, tree, path, newBlobs, hits)
			if err != nil {
				return nil, err
			}
			if len(hits) == 0 {
				return nil, nil
			}
		}
	}
	return hits, nil
}

// filterPreexistingInFile removes the hits whose secret occurs at path in tree. A hit in another file is
// removed only if one of newBlobs, the later versions of path, no longer contains the secret.
func filterPreexistingInFile(repo *git.Repo, tree git.ID, path string, newBlobs []git.ID, hits []secretHit) ([]secretHit, error) {
	entry, err := repo.Files(tree).FindEntry(path)
	if err != nil {
		return nil, err
	}
	if !entry.Mode.IsRegular() && entry.Mode != git.ModeSymlink {
		return hits, nil
	}
	baseContent, err := readText(repo, entry.ID)
	if err != nil {
		return nil, err
	}
	var remaining, otherFileHits []secretHit
	for _, hit := range hits {
		if hit.path == "" || !hit.occursIn(baseContent) {
			remaining = append(remaining, hit)
		} else if hit.path != path {
			otherFileHits = append(otherFileHits, hit)
		}
	}
	for _, blob := range newBlobs {
		var content string
		if blob != "" && len(otherFileHits) > 0 {
			content, err = readText(repo, blob)
			if err != nil {
				return nil, err
			}
		}
		otherFileHits = slices.DeleteFunc(otherFileHits, func(hit secretHit) bool { return !hit.occursIn(content) })
	}
	return append(remaining, otherFileHits...), nil
}

// occursIn reports whether content contains the secret, ignoring indentation and line endings. For an allowed
// secret, content must also contain the directive's line, so that a new directive is reported.
func (h secretHit) occursIn(content string) bool {
	for line := range strings.Lines(h.rawValue) {
		if !strings.Contains(content, strings.TrimSpace(line)) {
			return false
		}
	}
	return h.rawValue != "" && (!h.isAllowed() || strings.Contains(content, h.directiveLine))
}
