package secrets

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
)

const (
	// maxWorkers bounds memory use: each worker has a git process and a set of automata.
	maxWorkers = 8
	// The minimum batch sizes amortize the start of a git process and the construction of the automata.
	minCommitsPerBatch, minFilesPerBatch = 16, 64
	// batchesPerWorker exceeds 1 so that one large commit does not leave the other workers idle.
	batchesPerWorker = 2
)

// fileRevision is the change of one file in one commit. A rename is a deletion and an addition.
type fileRevision struct {
	commit    git.ID
	path      string
	id, oldID git.ID // empty for a deleted and for an added file, respectively
	isAdded   bool
}

func appendRevisions(revisions []fileRevision, commit git.ID, file git.FileDiff) []fileRevision {
	revision := fileRevision{commit: commit, path: file.Path, isAdded: file.Status == git.Added}
	if file.Mode != git.ModeSubmodule {
		revision.id = file.ID
	}
	if file.OldMode != git.ModeSubmodule {
		revision.oldID = file.OldID
	}
	if file.Status == git.Renamed {
		deletion := fileRevision{commit: commit, path: file.OldPath, oldID: revision.oldID}
		addition := fileRevision{commit: commit, path: file.Path, id: revision.id, isAdded: true}
		return append(revisions, deletion, addition)
	}
	return append(revisions, revision)
}

// scanResult holds the hits of a scan and the revisions that it visited.
type scanResult struct {
	hits      []secretHit
	revisions []fileRevision // grouped by commit
}

func (r *scanResult) addFile(ctx context.Context, history *historyScanner, scanner *textScanner, commit git.ID, file git.FileDiff) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	history.scannedBytes.Add(int64(countAddedBytes(file)))
	hits, err := scanner.scanFile(ctx, history.repo, commit, file)
	if err != nil {
		return err
	}
	r.hits = append(r.hits, hits...)
	r.revisions = appendRevisions(r.revisions, commit, file)
	return nil
}

// historyScanner scans changes sequentially with one catalog, and caches the commits without hits.
type historyScanner struct {
	repo         *git.Repo
	scanners     []func() *textScanner     // one per worker, created lazily
	cleanCommits map[git.ID][]fileRevision // the revisions of each commit without hits
	scannedBytes atomic.Int64              // the total size of the scanned hunks
}

func newHistoryScanner(repo *git.Repo, catalog ruleCatalog) *historyScanner {
	history := &historyScanner{repo: repo, cleanCommits: map[git.ID][]fileRevision{}}
	rules := sync.OnceValue(func() *ruleset { return newRuleset(catalog) })
	for range countWorkers() {
		history.scanners = append(history.scanners, sync.OnceValue(func() *textScanner { return newTextScanner(rules()) }))
	}
	return history
}

// scanChange scans commits and their messages. For a staged change or a full scan, it scans the net diff
// instead.
func (h *historyScanner) scanChange(ctx context.Context, in *checks.Input, commits []git.Commit) (result scanResult, err error) {
	change := in.Change
	var cachedRevisions []fileRevision
	var unscannedCommits []git.Commit
	for _, commit := range commits {
		if revisions, isClean := h.cleanCommits[commit.ID]; isClean {
			cachedRevisions = append(cachedRevisions, revisions...)
		} else {
			unscannedCommits = append(unscannedCommits, commit)
		}
	}
	isNetDiff, err := change.IsDiffOf(unscannedCommits)
	if err != nil {
		return scanResult{}, err
	}
	switch {
	case change.Head == "" || change.IsWholeTree:
		result, err = h.scanNetDiff(ctx, change, "")
	case isNetDiff && !in.IsOnlyCheck:
		result, err = h.scanNetDiff(ctx, change, change.Head)
	default:
		result, err = h.scanCommits(ctx, git.ListCommitIDs(unscannedCommits))
	}
	if err != nil {
		return result, err
	}
	for _, commit := range unscannedCommits {
		result.hits = append(result.hits, h.scanners[0]().scanMessage(commit.ID, commit.Message)...)
	}
	h.recordCleanCommits(unscannedCommits, result)
	for _, message := range change.Messages {
		result.hits = append(result.hits, h.scanners[0]().scanMessage("", message)...)
	}
	result.revisions = append(result.revisions, cachedRevisions...)
	return result, nil
}

func (h *historyScanner) recordCleanCommits(commits []git.Commit, result scanResult) {
	for _, commit := range commits {
		h.cleanCommits[commit.ID] = nil
	}
	for remaining := result.revisions; len(remaining) > 0 && len(commits) > 0; {
		count := 1
		for count < len(remaining) && remaining[count].commit == remaining[0].commit {
			count++
		}
		h.cleanCommits[remaining[0].commit] = remaining[:count]
		remaining = remaining[count:]
	}
	for _, hit := range result.hits {
		delete(h.cleanCommits, hit.commit)
	}
}

// scanNetDiff scans the net diff of change and attributes the hits to commit, which may be empty.
func (h *historyScanner) scanNetDiff(ctx context.Context, change *checks.Change, commit git.ID) (scanResult, error) {
	files, err := change.Diff()
	if err != nil {
		return scanResult{}, err
	}
	scanBatch := func(ctx context.Context, scanner *textScanner, batch []git.FileDiff) (result scanResult, err error) {
		for _, file := range batch {
			if err := result.addFile(ctx, h, scanner, commit, file); err != nil {
				return result, err
			}
		}
		return result, nil
	}
	return scanInParallel(ctx, h, splitBatches(files, minFilesPerBatch), scanBatch)
}

// scanCommits scans the lines that each of commits adds.
func (h *historyScanner) scanCommits(ctx context.Context, commits []git.ID) (scanResult, error) {
	if len(commits) < minTriageCommits {
		return h.scanPatches(ctx, commits)
	}
	revisions, candidates, err := h.triageCommits(ctx, commits)
	if err != nil {
		return scanResult{}, err
	}
	result, err := h.scanPatches(ctx, candidates)
	if err != nil {
		return scanResult{}, err
	}
	return scanResult{hits: result.hits, revisions: revisions}, nil
}

func (h *historyScanner) scanPatches(ctx context.Context, commits []git.ID) (scanResult, error) {
	scanBatch := func(ctx context.Context, scanner *textScanner, batch []git.ID) (result scanResult, err error) {
		err = h.repo.StreamPatches(ctx, batch, func(commit git.ID, file git.FileDiff) error {
			return result.addFile(ctx, h, scanner, commit, file)
		})
		return result, err
	}
	return scanInParallel(ctx, h, splitBatches(commits, minCommitsPerBatch), scanBatch)
}

// scanMessage scans the message of commit, or of a tag if commit is empty.
func (s *textScanner) scanMessage(commit git.ID, message string) []secretHit {
	return s.scanText(message+"\n", 1, textOrigin{commit: commit})
}

func countWorkers() int { return min(runtime.GOMAXPROCS(0), maxWorkers) }

// splitBatches splits items into contiguous batches of at least minSize, because adjacent commits share
// objects in git's delta cache.
func splitBatches[T any](items []T, minSize int) [][]T {
	return slices.Collect(slices.Chunk(items, max(minSize, len(items)/(countWorkers()*batchesPerWorker)+1)))
}

// batchScanFunc scans one batch with the textScanner of the calling worker.
type batchScanFunc[T any] = func(context.Context, *textScanner, T) (scanResult, error)

// scanInParallel distributes batches over the workers of history, and merges the results in batch order.
func scanInParallel[T any](ctx context.Context, history *historyScanner, batches []T, scanBatch batchScanFunc[T]) (scanResult, error) {
	if len(batches) == 1 {
		return scanBatch(ctx, history.scanners[0](), batches[0])
	}
	results := make([]scanResult, len(batches))
	group, ctx := errgroup.WithContext(ctx)
	var nextBatch atomic.Int32
	for _, getScanner := range history.scanners[:min(len(history.scanners), len(batches))] {
		group.Go(func() error {
			scanner := getScanner()
			for {
				i := int(nextBatch.Add(1)) - 1
				if i >= len(batches) {
					return nil
				}
				result, err := scanBatch(ctx, scanner, batches[i])
				if err != nil {
					return err
				}
				results[i] = result
			}
		})
	}
	if err := group.Wait(); err != nil {
		return scanResult{}, err
	}
	var merged scanResult
	for _, result := range results {
		merged.hits = append(merged.hits, result.hits...)
		merged.revisions = append(merged.revisions, result.revisions...)
	}
	return merged, nil
}
