package paths

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/policies"
)

// minCacheableCommits is the number of commits whose scan costs more than writing a cache entry.
const minCacheableCommits = 16

// checkHistory reports the oversized blobs in the published commits that netFindings does not already report.
// next is the command that edits the first commit with an oversized blob.
func checkHistory(
	ctx context.Context, in *checks.Input, files []git.FileDiff, netFindings []checks.Finding,
) (findings []checks.Finding, next string, err error) {
	limits := in.Policy.Paths
	if limits.MaxSize == 0 || in.IsWholeTree {
		return nil, "", nil
	}
	commits, err := in.Commits()
	if err != nil || len(commits) == 0 {
		return nil, "", err
	}
	reportedBlobs := map[git.ID]bool{}
	for _, finding := range netFindings {
		if i, ok := slices.BinarySearchFunc(files, finding.Path, comparePath); ok && finding.Rule == oversizedRule {
			reportedBlobs[files[i].ID] = true
		}
	}
	isNetDiff, err := in.IsDiffOf(commits)
	if err != nil {
		return nil, "", err
	}
	if isNetDiff && len(reportedBlobs) == 0 {
		return nil, "", nil
	}
	key := cache.NewKey("paths", string(in.Base), string(in.Head), string(commits[0].ID),
		fmt.Sprint(len(commits), int64(limits.MaxSize)), fmt.Sprintf("%q", limits.Exclude))
	if isClean, _ := cache.Get[bool](in.Cache, key); isClean {
		return nil, "", nil
	}
	blobs, err := listGrownBlobs(ctx, in, commits)
	if err != nil {
		return nil, "", err
	}
	if len(blobs) == 0 {
		if len(commits) >= minCacheableCommits || in.Memo == nil {
			cache.Put(in.Cache, key, true)
		}
		return nil, "", nil
	}
	for _, blob := range blobs {
		if !reportedBlobs[blob.ID] {
			reportedBlobs[blob.ID] = true
			const advice = ": edit the commit that added it, since removing it later still publishes it"
			findings = append(findings, checks.Finding{
				Rule: oversizedRule, Severity: policies.High, Path: blob.Path, Commit: blob.commit,
				Message: formatExcess(blob.size, limits.MaxSize) + advice,
			})
		}
	}
	return findings, checks.FormatRewriteCommand(blobs[0].commit, in.Head, commits), nil
}

func comparePath(file git.FileDiff, name string) int { return strings.Compare(file.Path, name) }

type committedBlob struct {
	git.FileDiff
	commit git.ID
	size   policies.Size
}

// listOversizedBlobs returns, oldest first, the blobs above max_size that commits write. hasDeletion is the
// set of commits that delete a file, in which an added file may be a rename.
func listOversizedBlobs(
	ctx context.Context, in *checks.Input, commits []git.ID,
) (oversized []committedBlob, hasDeletion map[git.ID]bool, err error) {
	const batchSize = 4096 // bounds memory use on a long history
	var files []git.FileDiff
	var fileCommits []git.ID
	flushBatch := func() error {
		sizes, err := getBlobSizes(ctx, in.Repo, files)
		if err != nil {
			return err
		}
		for i, size := range sizes {
			if exceedsLimit(size, in.Policy.Paths.MaxSize) {
				oversized = append(oversized, committedBlob{files[i], fileCommits[i], size})
			}
		}
		files = files[:0]
		fileCommits = fileCommits[:0]
		return nil
	}
	hasDeletion = map[git.ID]bool{}
	err = in.Repo.StreamChangedFiles(ctx, commits, func(commit git.ID, file git.FileDiff) error {
		if file.ID != "" && file.ID != file.OldID && file.Mode.IsRegular() && !in.Policy.Paths.Exclude.MatchPath(file.Path) {
			files = append(files, file)
			fileCommits = append(fileCommits, commit)
		}
		if file.Status == git.Deleted {
			hasDeletion[commit] = true
		}
		if len(files) < batchSize {
			return nil
		}
		return flushBatch()
	})
	if err != nil {
		return nil, nil, err
	}
	if err := flushBatch(); err != nil {
		return nil, nil, err
	}
	return oversized, hasDeletion, nil
}

// listGrownBlobs returns, oldest first, the blobs above max_size that are larger than their previous version.
func listGrownBlobs(ctx context.Context, in *checks.Input, commits []git.Commit) (blobs []committedBlob, err error) {
	ids := git.ListCommitIDs(commits)
	oversized, hasDeletion, err := listOversizedBlobs(ctx, in, ids)
	if err != nil {
		return nil, err
	}
	var diff []git.FileDiff // the diff of diffCommitID, with rename detection
	var diffCommitID git.ID
	for _, blob := range oversized {
		if blob.Status == git.Added && hasDeletion[blob.commit] {
			if diffCommitID != blob.commit {
				diff, err = diffCommit(ctx, in.Repo, commits[slices.Index(ids, blob.commit)])
				if err != nil {
					return nil, err
				}
				diffCommitID = blob.commit
			}
			if index, ok := slices.BinarySearchFunc(diff, blob.Path, comparePath); ok {
				blob.OldID = diff[index].OldID
				blob.OldMode = diff[index].OldMode
			}
		}
		isLarger, err := hasGrown(in, blob.FileDiff, blob.size, getBlobSize)
		if err != nil {
			return nil, err
		}
		if isLarger {
			blobs = append(blobs, blob)
		}
	}
	return blobs, nil
}

func diffCommit(ctx context.Context, repo *git.Repo, commit git.Commit) ([]git.FileDiff, error) {
	parent, err := repo.ResolveTree(commit.FirstParent())
	if err != nil {
		return nil, err
	}
	return repo.Diff(ctx, parent, commit.Tree)
}
