package secrets

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"
	"unsafe"

	"github.com/sentinel-gate/sentinel/internal/git"
)

const (
	// minTriageCommits is the minimum number of commits for which triage is faster than generating all patches.
	minTriageCommits = 32
	// maxTriageBytes is the size of the largest blob that triage compares.
	maxTriageBytes = 4 << 20
	// resyncBytes is the length of the common block that marks the end of a changed span.
	resyncBytes = 128
	// changeContextBytes is the amount of context scanned around a changed span, for rules that match several
	// lines.
	changeContextBytes = 512
)

// triageCommits returns the revisions of commits, and the candidate commits whose patches must be scanned.
// Patch generation dominates a long scan, and comparing the consecutive versions of each file is several times
// faster. A commit is a candidate if a secret is within changeContextBytes of a span that it changed.
func (h *historyScanner) triageCommits(ctx context.Context, commits []git.ID) (revisions []fileRevision, candidates []git.ID, err error) {
	listRevisions := func(ctx context.Context, _ *textScanner, batch []git.ID) (result scanResult, err error) {
		err = h.repo.StreamChangedFiles(ctx, batch, func(commit git.ID, file git.FileDiff) error {
			result.revisions = appendRevisions(result.revisions, commit, file)
			return nil
		})
		return result, err
	}
	touched, err := scanInParallel(ctx, h, splitBatches(commits, len(commits)/countWorkers()+1), listRevisions)
	if err != nil {
		return nil, nil, err
	}
	revisionsByPath := map[string][]*fileRevision{}
	for i, revision := range slices.Backward(touched.revisions) { // git stores old versions as deltas on newer ones
		if revision.id != "" {
			revisionsByPath[revision.path] = append(revisionsByPath[revision.path], &touched.revisions[i])
		}
	}
	var histories [][]*fileRevision
	for _, path := range slices.Sorted(maps.Keys(revisionsByPath)) {
		histories = append(histories, revisionsByPath[path])
	}
	scanBatch := func(ctx context.Context, scanner *textScanner, batch [][]*fileRevision) (scanResult, error) {
		return scanner.findCandidateRevisions(ctx, h.repo, batch)
	}
	flagged, err := scanInParallel(ctx, h, splitBatches(histories, 1), scanBatch)
	if err != nil {
		return nil, nil, err
	}
	isCandidate := map[git.ID]bool{}
	for _, revision := range flagged.revisions {
		isCandidate[revision.commit] = true
	}
	candidates = slices.DeleteFunc(slices.Clone(commits), func(id git.ID) bool { return !isCandidate[id] })
	return touched.revisions, candidates, nil
}

// findCandidateRevisions returns the revisions that may add a secret. Each element of histories lists the
// revisions of one file, newest first.
func (s *textScanner) findCandidateRevisions(ctx context.Context, repo *git.Repo, histories [][]*fileRevision) (scanResult, error) {
	const minRevisionsForPathCheck = 12 // from this count, the path allowlist is cheaper than the scan
	type comparison struct {
		*fileRevision
		lastBlob int // the index in blobs of the last blob that the comparison needs
	}
	var blobs []git.ID
	var comparisons []comparison
	for _, history := range histories {
		if len(history) >= minRevisionsForPathCheck && s.allowsPath(history[0].path) {
			continue
		}
		for _, revision := range history {
			if len(blobs) == 0 || blobs[len(blobs)-1] != revision.id {
				blobs = append(blobs, revision.id)
			}
			if revision.oldID != "" {
				blobs = append(blobs, revision.oldID)
			}
			comparisons = append(comparisons, comparison{revision, len(blobs) - 1})
		}
	}
	var result scanResult
	var blobIndex int
	var previousContent []byte
	s.isExcerpt = true
	defer func() { s.isExcerpt = false }()
	err := repo.StreamBlobs(ctx, blobs, maxTriageBytes, func(content []byte) {
		for ; len(comparisons) > 0 && comparisons[0].lastBlob == blobIndex; comparisons = comparisons[1:] {
			revision := comparisons[0].fileRevision
			before := content
			after := previousContent
			if revision.oldID == "" {
				before = nil
				after = content
			}
			if s.mayAddSecret(revision, before, after) {
				result.revisions = append(result.revisions, *revision)
			}
		}
		blobIndex++
		previousContent = content
	})
	return result, err
}

// mayAddSecret reports whether a secret is in or near a span that differs between before and after. after is
// nil for a blob larger than maxTriageBytes.
func (s *textScanner) mayAddSecret(revision *fileRevision, before, after []byte) bool {
	isKubernetesSecret := isYAMLFile(revision.path) && bytes.Contains(after, []byte("kind: Secret"))
	magic := string(after[:min(len(after), 2)])
	if after == nil || isKubernetesSecret || isUTF16(magic) || magic == gzipMagic {
		return !s.allowsPath(revision.path)
	}
	var excerpts git.FileDiff
	for _, part := range findChangedSpans(before, after) {
		// The string is not retained, and a copy would increase the garbage collector's load.
		lines := unsafe.String(unsafe.SliceData(after[part.start:]), part.size())
		if !strings.HasSuffix(lines, "\n") {
			lines += "\n"
		}
		excerpts.Hunks = append(excerpts.Hunks, git.Hunk{Text: lines})
	}
	if countAddedBytes(excerpts) >= largeDiffBytes && s.allowsPath(revision.path) {
		return false
	}
	origin := textOrigin{commit: revision.commit, path: revision.path}
	return len(s.matchPathRules(excerpts, origin)) > 0 ||
		slices.ContainsFunc(excerpts.Hunks, func(hunk git.Hunk) bool { return len(s.findMatches(hunk.Text, origin)) > 0 })
}

// findChangedSpans returns spans of full lines of after, outside which after only contains text from before.
// It over-approximates, and runs in linear time.
func findChangedSpans(before, after []byte) (spans []span) {
	const initialStride, lookAhead = 64, 8 << 10
	for oldOffset, newOffset := 0, 0; newOffset < len(after) || oldOffset < len(before); {
		commonLength := countCommonPrefix(before[oldOffset:], after[newOffset:])
		oldOffset += commonLength
		newOffset += commonLength
		if oldOffset == len(before) && newOffset == len(after) {
			break
		}
		start := newOffset
		for stride := initialStride; ; newOffset, stride = newOffset+stride, stride*2 {
			if newOffset+resyncBytes > len(after) {
				oldOffset = len(before)
				newOffset = len(after)
				break
			}
			searchEnd := min(oldOffset+lookAhead+8*stride, len(before))
			if i := indexBlock(before[oldOffset:searchEnd], after[newOffset:newOffset+resyncBytes]); i >= 0 {
				oldOffset += i
				break
			}
		}
		spans = appendLineSpan(spans, after, span{max(start-changeContextBytes, 0), min(newOffset+changeContextBytes, len(after))})
	}
	return spans
}

// appendLineSpan extends added to full lines and merges it into spans, which are sorted and disjoint.
func appendLineSpan(spans []span, text []byte, added span) []span {
	previousEnd := 0
	if len(spans) > 0 {
		previousEnd = spans[len(spans)-1].end
	}
	if added.end <= previousEnd {
		return spans
	}
	if i := bytes.IndexByte(text[added.end:], '\n'); i >= 0 {
		added.end += i + 1
	} else {
		added.end = len(text)
	}
	added.start = previousEnd + bytes.LastIndexByte(text[previousEnd:max(added.start, previousEnd)], '\n') + 1
	if added.start == previousEnd && len(spans) > 0 {
		spans[len(spans)-1].end = added.end
		return spans
	}
	return append(spans, added)
}

// indexBlock is equivalent to bytes.Index, but anchors the search on an upper-case letter of block. The first
// byte is often indentation, which makes the search much slower.
func indexBlock(text, block []byte) int {
	anchorIndex := slices.IndexFunc(block, func(b byte) bool { return b-'A' < 26 })
	if anchorIndex < 0 {
		return bytes.Index(text, block)
	}
	for offset := 0; offset+len(block) <= len(text); offset++ {
		i := bytes.IndexByte(text[offset+anchorIndex:], block[anchorIndex])
		if i < 0 {
			break
		}
		offset += i
		if bytes.HasPrefix(text[offset:], block) {
			return offset
		}
	}
	return -1
}

func countCommonPrefix(a, b []byte) (length int) {
	const blockSize = 256
	size := min(len(a), len(b))
	for length+blockSize <= size && bytes.Equal(a[length:length+blockSize], b[length:length+blockSize]) {
		length += blockSize
	}
	for length < size && a[length] == b[length] {
		length++
	}
	return length
}
