package git

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strings"
)

// Status is the type of a file's change, as the letter that git prints.
type Status byte

// The values of FileDiff.Status.
const (
	Added       Status = 'A'
	Deleted     Status = 'D'
	Modified    Status = 'M'
	Renamed     Status = 'R'
	TypeChanged Status = 'T'
)

// FileDiff is the difference between two versions of one file.
type FileDiff struct {
	Status        Status
	Path, OldPath string // equal unless the file was renamed
	Mode, OldMode Mode
	ID, OldID     ID
	// Binary is set when the changed content contains a NUL byte. Hunks is then
	// nil if the added content exceeds MaxBinaryBytes.
	Binary         bool
	Added, Removed int // line counts
	Bytes          int // total size of those lines, including the +/- prefixes
	Hunks          []Hunk
	// LineHash is the sum of the added lines' hashes minus that of the removed lines'. It is
	// independent of line numbers and of how the diff algorithm matched the lines.
	LineHash uint64
}

// MaxBinaryBytes is the largest added content of a binary file for which a FileDiff has hunks.
const MaxBinaryBytes = 1 << 20

// Hunk is a range of added lines and the range of old lines that it replaces.
type Hunk struct {
	Line     int    // the number of the first added line
	Text     string // the added lines, each ending in a newline; empty for a pure removal
	OldLine  int
	OldCount int
}

// Lines yields the number and the text of each added line, without its line ending.
func (h Hunk) Lines() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		lineNumber := h.Line
		for line := range strings.Lines(h.Text) {
			if !yield(lineNumber, strings.TrimRight(line, "\r\n")) {
				return
			}
			lineNumber++
		}
	}
}

// newPatchSpec returns a command that prints raw entries and patches. subcommand is a plumbing command,
// which ignores most diff settings; the options override the rest. --text overrides a -diff attribute.
func newPatchSpec(subcommand string, args ...string) commandSpec {
	return commandSpec{
		config: []string{"core.quotePath=true", "diff.suppressBlankEmpty=false"},
		args: append([]string{subcommand, "-z", "--raw", "--no-abbrev", "-p", "-U0", "--text", "-M", "-l2000",
			"--no-ext-diff", "--no-textconv", "--no-color", "--diff-algorithm=myers", "--ignore-submodules=none",
			"--src-prefix=a/", "--dst-prefix=b/"}, args...),
	}
}

// Diff compares the trees from and to. The result is sorted by path.
func (r *Repo) Diff(ctx context.Context, from, to ID) ([]FileDiff, error) {
	return r.collectTreeDiff(ctx, newPatchSpec("diff-tree", "-r", "--stdin"), from, to)
}

// ListChangedEntries is like Diff, without hunks or rename detection.
func (r *Repo) ListChangedEntries(ctx context.Context, from, to ID) ([]FileDiff, error) {
	spec := commandSpec{args: []string{"diff-tree", "-r", "--stdin", "-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none"}}
	return r.collectTreeDiff(ctx, spec, from, to)
}

func (r *Repo) collectTreeDiff(ctx context.Context, spec commandSpec, from, to ID) ([]FileDiff, error) {
	var collector diffCollector
	if err := r.diffTreePair(ctx, spec, from, to, r.newPatchReader(nil, collector.addFile)); err != nil {
		return nil, err
	}
	return collector.sortByPath(), nil
}

// LineFilter selects the added lines whose text is stored in hunks. Other lines are only counted. nil selects all lines.
type LineFilter func(line []byte) bool

func selectNoLines([]byte) bool { return false }

// DiffStats is the size of a diff. The lines of binary files are included only in the hash.
type DiffStats struct {
	Files, Added, Removed, Bytes int
	LineHash                     uint64
}

// ComputeDiffStats measures the diff between the trees from and to without storing its lines.
func (r *Repo) ComputeDiffStats(ctx context.Context, from, to ID) (DiffStats, error) {
	var stats DiffStats
	err := r.StreamDiff(ctx, from, to, selectNoLines, func(file FileDiff) {
		stats.Files++
		stats.LineHash += file.LineHash
		if !file.Binary {
			stats.Added += file.Added
			stats.Removed += file.Removed
			stats.Bytes += file.Bytes
		}
	})
	if err != nil {
		return DiffStats{}, err
	}
	return stats, nil
}

// StreamDiff calls yield for each file that differs between the trees from and to, in unspecified order.
func (r *Repo) StreamDiff(ctx context.Context, from, to ID, filter LineFilter, yield func(FileDiff)) error {
	read := r.newPatchReader(filter, func(_ ID, file FileDiff) error {
		yield(file)
		return nil
	})
	return r.diffTreePair(ctx, newPatchSpec("diff-tree", "-r", "--stdin"), from, to, read)
}

// FormatPatch returns the unified diff between the trees from and to. No setting or attribute
// can hide a line of it. A file that contains a NUL byte is listed without content.
func (r *Repo) FormatPatch(ctx context.Context, from, to ID) (string, error) {
	return r.FormatPatchWithSizeHint(ctx, from, to, DiffStats{})
}

// FormatPatchWithSizeHint returns the same unified diff in a buffer preallocated from stats, which halves the peak memory for a large diff.
func (r *Repo) FormatPatchWithSizeHint(ctx context.Context, from, to ID, stats DiffStats) (string, error) {
	const overheadPerFile = 256 // bytes of header and context
	isolated, err := r.newIsolatedRunner(ctx, from, to)
	if err != nil {
		return "", err
	}
	var patch strings.Builder
	patch.Grow(stats.Bytes + stats.Bytes/4 + stats.Files*overheadPerFile)
	spec := commandSpec{
		config: []string{"core.quotePath=false"},
		args:   []string{"diff-tree", "-r", "-p", "-M", "--ignore-submodules=none", string(from), string(to), "--"},
	}
	err = isolated.streamCommand(ctx, spec, func(output *bufio.Reader) error {
		_, err := output.WriteTo(&patch)
		return err
	})
	if err != nil {
		return "", err
	}
	return patch.String(), nil
}

// diffTreePair sends the trees of from and to to spec, a `diff-tree --stdin`, and passes the response to read.
func (r *Repo) diffTreePair(ctx context.Context, spec commandSpec, from, to ID, read func(*bufio.Reader) error) error {
	if from == to {
		return nil
	}
	fromTree, err := r.ResolveTree(from)
	if err != nil {
		return err
	}
	toTree, err := r.ResolveTree(to)
	if err != nil {
		return err
	}
	request := string(fromTree + " " + toTree + "\n")
	return r.queryDiffProcess(ctx, spec, strings.NewReader(request), func(output *bufio.Reader) error {
		echo, err := output.ReadString('\n')
		if err != nil {
			return io.ErrUnexpectedEOF
		}
		if echo != request { // git skips a request whose trees are unreadable
			return fmt.Errorf("cannot read the trees %s and %s", fromTree.Short(), toTree.Short())
		}
		return read(output)
	})
}

// DiffIndex compares the tree from with the index that the next commit will store.
func (r *Repo) DiffIndex(ctx context.Context, from ID) ([]FileDiff, error) {
	if r.awaitStagedDiff != nil {
		if headTree, _ := r.Lookup("HEAD^{tree}"); headTree == from { // HEAD has no tree before the first commit
			return r.awaitStagedDiff()
		}
	}
	return r.collectIndexDiff(ctx, r.runner, string(from))
}

func (r *Repo) collectIndexDiff(ctx context.Context, gitRunner runner, revision string) ([]FileDiff, error) {
	const largeIndexBytes = 1 << 20
	spec := newPatchSpec("diff-index", "--cached", "--ita-invisible-in-index", revision, "--")
	// With a large index, git spends much of its time in page faults, which huge pages avoid: without them,
	// the pre-commit hook takes 40% longer for 100,000 files. Git sets GIT_INDEX_FILE for that hook.
	index, err := os.Stat(os.Getenv("GIT_INDEX_FILE"))
	if err == nil && index.Size() > largeIndexBytes && os.Getenv("GLIBC_TUNABLES") == "" {
		spec.env = append(spec.env, "GLIBC_TUNABLES=glibc.malloc.hugetlb=1")
	}
	var collector diffCollector
	if err := gitRunner.streamCommand(ctx, spec, r.newPatchReader(nil, collector.addFile)); err != nil {
		return nil, err
	}
	return collector.sortByPath(), nil
}

type diffCollector struct{ files []FileDiff }

func (c *diffCollector) addFile(_ ID, file FileDiff) error {
	c.files = append(c.files, file)
	return nil
}

func (c *diffCollector) sortByPath() []FileDiff {
	slices.SortFunc(c.files, func(a, b FileDiff) int { return strings.Compare(a.Path, b.Path) })
	return c.files
}

// StreamPatches calls yield for each file that each of commits changes. For a merge, the
// hunks contain only the lines that none of its parents has.
func (r *Repo) StreamPatches(ctx context.Context, commits []ID, yield func(commit ID, file FileDiff) error) error {
	if len(commits) == 0 {
		return nil
	}
	spec := newPatchSpec("diff-tree", "-r", "--root", "-c", "--stdin")
	return r.queryDiffProcess(ctx, spec, newLineReader(commits), r.newPatchReader(nil, yield))
}

// StreamChangedFiles calls yield for each file that each of commits changes, without hunks or rename detection, which is much faster.
func (r *Repo) StreamChangedFiles(ctx context.Context, commits []ID, yield func(commit ID, file FileDiff) error) error {
	if len(commits) == 0 {
		return nil
	}
	spec := commandSpec{args: []string{"diff-tree", "-r", "--root", "-c", "--stdin", "-z", "--raw", "--no-abbrev", "--no-renames"}}
	return r.queryDiffProcess(ctx, spec, newLineReader(commits), r.newPatchReader(nil, yield))
}

// HashFirstParentDiffs returns, for each of commits, the sum of the line hashes of its diff against its first parent.
func (r *Repo) HashFirstParentDiffs(ctx context.Context, commits []Commit) (map[ID]uint64, error) {
	hashes := make(map[ID]uint64, len(commits))
	if len(commits) == 0 {
		return hashes, nil
	}
	requests := make([]string, len(commits))
	for i, commit := range commits {
		requests[i] = strings.TrimSpace(string(commit.ID + " " + commit.FirstParent()))
	}
	// These requests override the commits' parents for the life of the process, so it cannot come from the pool.
	spec := newPatchSpec("diff-tree", "-r", "--root", "--stdin")
	spec.stdin = newLineReader(requests)
	err := r.streamCommand(ctx, spec, r.newPatchReader(selectNoLines, func(commit ID, file FileDiff) error {
		hashes[commit] += file.LineHash
		return nil
	}))
	if err != nil {
		return nil, err
	}
	return hashes, nil
}

func (r *Repo) newPatchReader(filter LineFilter, yield func(ID, FileDiff) error) func(*bufio.Reader) error {
	getBlobSize := func(blob ID) int {
		object, _ := r.Stat(string(blob)) // the size is only an allocation hint
		return int(object.Size)
	}
	return func(output *bufio.Reader) error { return parsePatches(output, getBlobSize, filter, yield) }
}
