package review

import (
	"errors"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/policies"
)

const (
	localRef     = policies.DefaultRecordsRef
	maxNoteBytes = 64 << 20
)

// oversizeLine is the only line that readNote returns for a note larger than maxNoteBytes.
// The records of such a note count as removed, so any clone that has them restores them.
const oversizeLine = "\n"

// Notes reads the union of one or more commits of a records ref.
// Each note is a set of lines: the records of one change, or an index of change ids.
type Notes struct {
	repo        *git.Repo
	tips        []git.ID
	sortedTrees map[git.ID][]git.Entry
	// contentIndex contains the fingerprints that may have a note, by their first byte. An element is nil until it is loaded.
	contentIndex [256]map[Fingerprint]bool
	// importedTips is the set of tracking ref and commit pairs that ImportRecords has merged.
	importedTips map[string]bool
	// excludedChanges contains the arguments of ExcludeChange, by branch name.
	excludedChanges map[string][]string
}

// NewNotes returns a reader of the notes in the commits tips.
func NewNotes(repo *git.Repo, tips ...git.ID) *Notes {
	notes := &Notes{repo: repo, sortedTrees: map[git.ID][]git.Entry{}, importedTips: map[string]bool{}}
	notes.IncludeCommits(tips...)
	return notes
}

// OpenNotes returns a reader of the clone's records ref.
func OpenNotes(repo *git.Repo) (*Notes, error) {
	tip, err := repo.Lookup(localRef)
	if err != nil {
		return nil, err
	}
	return NewNotes(repo, tip), nil
}

// IncludeCommits adds the commits tips to the union. It ignores empty ids.
func (n *Notes) IncludeCommits(tips ...git.ID) {
	for _, tip := range tips {
		if tip != "" && !slices.Contains(n.tips, tip) {
			n.tips = append(n.tips, tip)
			clear(n.contentIndex[:])
		}
	}
}

// IsEmpty reports whether the union has no commit.
func (n *Notes) IsEmpty() bool { return len(n.tips) == 0 }

// formatNoteName pads or truncates hexDigits to the length of an object id, which git requires of a note's name.
func (n *Notes) formatNoteName(hexDigits string) string {
	return (hexDigits + strings.Repeat("0", 48))[:len(n.repo.EmptyTree())]
}

func (n *Notes) changeNoteName(changeID string) string {
	return n.formatNoteName(hashString("change " + changeID))
}

func (n *Notes) branchNoteName(branch string) string {
	return n.formatNoteName(hashString("branch " + branch))
}

func (n *Notes) contentNoteName(content Fingerprint) string {
	return n.formatNoteName(fmt.Sprintf("%016x", uint64(content)))
}

// readSortedTree returns the entries of tree, sorted by name.
func (n *Notes) readSortedTree(tree git.ID) ([]git.Entry, error) {
	if entries, ok := n.sortedTrees[tree]; ok {
		return entries, nil
	}
	entries, err := n.repo.ReadTree(tree)
	if err != nil {
		return nil, err
	}
	entries = slices.Clone(entries)
	slices.SortStableFunc(entries, func(a, b git.Entry) int { return strings.Compare(a.Path, b.Path) })
	n.sortedTrees[tree] = entries
	return entries, nil
}

// findTreeEntry returns the entry of tree with the given name, or the zero value. If a corrupt tree has several, it returns the last.
func (n *Notes) findTreeEntry(tree git.ID, name string) (git.Entry, error) {
	entries, err := n.readSortedTree(tree)
	if err != nil {
		return git.Entry{}, err
	}
	end := sort.Search(len(entries), func(i int) bool { return entries[i].Path > name })
	if end == 0 || entries[end-1].Path != name {
		return git.Entry{}, nil
	}
	return entries[end-1], nil
}

// hasContent reports whether any change is indexed under content. A negative result reads no note,
// because a long push queries every range of its commits.
func (n *Notes) hasContent(content Fingerprint) (bool, error) {
	firstByte := byte(content >> 56)
	if n.contentIndex[firstByte] == nil {
		fingerprints, err := n.listFingerprints(fmt.Sprintf("%02x", firstByte))
		if err != nil {
			return false, err
		}
		n.contentIndex[firstByte] = fingerprints
	}
	if !n.contentIndex[firstByte][content] {
		return false, nil
	}
	return n.hasNote(n.contentNoteName(content))
}

// listFingerprints returns the fingerprints that start with the two hex digits prefix and may have a note.
func (n *Notes) listFingerprints(prefix string) (map[Fingerprint]bool, error) {
	fingerprints := map[Fingerprint]bool{}
	addTree := func(directoryName string, tree git.ID) error {
		entries, err := n.readSortedTree(tree)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			name := directoryName + entry.Path
			if len(name) > 16 && name[:2] == prefix && strings.Trim(name[16:], "0") == "" {
				value, _ := strconv.ParseUint(name[:16], 16, 64) // hasContent detects a false positive
				fingerprints[Fingerprint(value)] = true
			}
		}
		return nil
	}
	for _, tip := range n.tips {
		if err := addTree("", tip); err != nil {
			return nil, err
		}
		directory, err := n.findTreeEntry(tip, prefix)
		if err != nil {
			return nil, err
		}
		if directory.Mode != git.ModeDir {
			continue
		}
		if err := addTree(prefix, directory.ID); err != nil {
			return nil, err
		}
	}
	return fingerprints, nil
}

// findNoteFiles returns the two entries of the commit tip that can contain the note with the given name. Sentinel writes
// a note in a subdirectory, but `git notes` flattens a small tree that it edits. A missing entry is the zero value.
func (n *Notes) findNoteFiles(tip git.ID, name string) ([]git.Entry, error) {
	flatFile, err := n.findTreeEntry(tip, name)
	if err != nil {
		return nil, err
	}
	directory, err := n.findTreeEntry(tip, name[:2])
	if err != nil {
		return nil, err
	}
	var nestedFile git.Entry
	if directory.Mode == git.ModeDir {
		nestedFile, err = n.findTreeEntry(directory.ID, name[2:])
		if err != nil {
			return nil, err
		}
	}
	return []git.Entry{flatFile, nestedFile}, nil
}

// readLines returns the sorted, distinct lines of the note with the given name.
func (n *Notes) readLines(name string) ([]string, error) {
	var lines []string
	for _, tip := range n.tips {
		files, err := n.findNoteFiles(tip, name)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			fileLines, err := readNote(n.repo, file.Mode, file.ID)
			if err != nil {
				return nil, err
			}
			lines = append(lines, fileLines...)
		}
	}
	return sortUnique(lines), nil
}

// hasNote reports whether the note with the given name has any line.
func (n *Notes) hasNote(name string) (bool, error) {
	lines, err := n.readLines(name)
	if err != nil {
		return false, err
	}
	return len(lines) > 0, nil
}

// listOpenChanges returns the ids of the changes under the name branch that have not ended.
// Each line of the branch index is a change id, followed by the ids of the changes that had ended when it was created.
func (n *Notes) listOpenChanges(branch string) ([]string, error) {
	lines, err := n.readLines(n.branchNoteName(branch))
	if err != nil {
		return nil, err
	}
	var changeIDs []string
	hasEnded := map[string]bool{}
	for _, changeID := range n.excludedChanges[branch] {
		hasEnded[changeID] = true
	}
	for _, line := range lines {
		changeID, endedIDs, _ := strings.Cut(line, " ")
		changeIDs = append(changeIDs, changeID)
		for endedID := range strings.FieldsSeq(endedIDs) {
			hasEnded[endedID] = true
		}
	}
	return slices.DeleteFunc(slices.Compact(changeIDs), func(changeID string) bool { return hasEnded[changeID] }), nil
}

// readNote returns the lines of blob, or none if mode is not that of a regular file.
func readNote(repo *git.Repo, mode git.Mode, blob git.ID) ([]string, error) {
	if blob == "" || !mode.IsRegular() {
		return nil, nil
	}
	object, err := repo.ReadAtMost(string(blob), maxNoteBytes)
	if errors.Is(err, git.ErrTooLarge) {
		return []string{oversizeLine}, nil
	}
	if err != nil {
		return nil, err
	}
	return strings.FieldsFunc(string(object.Data), func(r rune) bool { return r == '\n' }), nil
}

// sortUnique sorts values in place and removes duplicates.
func sortUnique(values []string) []string {
	slices.Sort(values)
	return slices.Compact(values)
}

// ExcludeChange treats changeID as ended under the name branch. The next record of that branch stores this.
func (n *Notes) ExcludeChange(branch, changeID string) {
	if n.excludedChanges == nil {
		n.excludedChanges = map[string][]string{}
	}
	n.excludedChanges[branch] = append(n.excludedChanges[branch], changeID)
}
