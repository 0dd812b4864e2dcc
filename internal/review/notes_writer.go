package review

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
)

const (
	maxAttempts       = 60 // to update a ref that other processes also update
	maxLockedAttempts = 8  // consecutive, to update a remote ref that is locked and does not change
)

// noteLines maps a note's name to lines to add to it.
type noteLines map[string][]string

// addRecord adds line, the encoding of record, and its entries in the content and concern indexes.
func (l noteLines) addRecord(notes *Notes, record Record, line string) {
	add := func(name, line string) { l[name] = append(l[name], line) }
	add(notes.changeNoteName(record.Change), line)
	add(notes.contentNoteName(record.Content), record.Change)
	if len(record.Sample) > 0 {
		add(notes.concernsNoteName(), formatConcernLine(record))
	}
}

// commitOnto returns a child of the commit parent that adds the lines, or parent itself if it contains all of them.
func (l noteLines) commitOnto(ctx context.Context, repo *git.Repo, parent git.ID) (git.ID, error) {
	parentNotes := NewNotes(repo, parent)
	var files []git.FileContent
	for _, name := range slices.Sorted(maps.Keys(l)) {
		existingLines, err := parentNotes.readLines(name)
		if err != nil {
			return "", err
		}
		existingLines = slices.DeleteFunc(existingLines, func(line string) bool { return line == oversizeLine })
		mergedLines := sortUnique(slices.Concat(existingLines, l[name]))
		if len(mergedLines) == len(existingLines) {
			continue
		}
		data := []byte(strings.Join(mergedLines, "\n") + "\n")
		if len(data) > maxNoteBytes {
			return "", problem.Blockedf("the review note %s would exceed the limit of %d MiB", name, maxNoteBytes>>20).
				WithNextStep("continue under a new branch name, in a new clone")
		}
		files = append(files, git.FileContent{Path: name[:2] + "/" + name[2:], Data: data})
	}
	if len(files) == 0 {
		return parent, nil
	}
	return repo.CommitFiles(ctx, parent, "Add review records", files)
}

// updateRef sets ref to the commit that computeTip returns for its current value, and returns that commit.
// It retries if another process updates ref concurrently.
func updateRef(ctx context.Context, repo *git.Repo, ref string, computeTip func(oldTip git.ID) (git.ID, error)) (git.ID, error) {
	for attempt := 1; ; attempt++ {
		oldTip, err := repo.Lookup(ref)
		if err != nil {
			return "", err
		}
		newTip, err := computeTip(oldTip)
		if err == nil && newTip != oldTip {
			err = repo.CompareAndSwapRef(ctx, ref, oldTip, newTip)
		}
		if err == nil {
			return newTip, nil
		}
		currentTip, _ := repo.Lookup(ref) // the next attempt reports a failed lookup
		if (currentTip == oldTip && !repo.RemoveStaleLock(ref)) || attempt == maxAttempts {
			return "", fmt.Errorf("cannot write the review records: %w", err)
		}
	}
}
