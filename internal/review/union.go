package review

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// visitMissingLines calls visit for each note line that the commit source contains and the commit destination does not.
func visitMissingLines(ctx context.Context, repo *git.Repo, source, destination git.ID, visit func(note, line string) error) error {
	if source == "" || source == destination {
		return nil
	}
	changedFiles, err := repo.ListChangedEntries(ctx, cmp.Or(destination, repo.EmptyTree()), source)
	if err != nil {
		return err
	}
	return visitAddedLines(repo, changedFiles, destination, visit)
}

// visitAddedLines calls visit for each line of the new version of changedFiles that the commit destination does not contain.
func visitAddedLines(repo *git.Repo, changedFiles []git.FileDiff, destination git.ID, visit func(note, line string) error) error {
	destinationNotes := NewNotes(repo, destination)
	for _, file := range changedFiles {
		name := strings.Replace(file.Path, "/", "", 1)
		if _, isNote := git.ParseID(name); !isNote || file.ID == "" {
			continue
		}
		lines, err := readNote(repo, file.Mode, file.ID)
		if err != nil {
			return err
		}
		existingLines, err := destinationNotes.readLines(name)
		if err != nil {
			return err
		}
		for _, line := range lines {
			if _, exists := slices.BinarySearch(existingLines, line); exists || line == oversizeLine {
				continue
			}
			if err := visit(name, line); err != nil {
				return err
			}
		}
	}
	return nil
}

// findMissingLines returns the note lines that the commit source contains and the commit destination does not.
func findMissingLines(ctx context.Context, repo *git.Repo, source, destination git.ID) (noteLines, error) {
	missing := noteLines{}
	if err := visitMissingLines(ctx, repo, source, destination, missing.addLine); err != nil {
		return nil, err
	}
	return missing, nil
}

// addLine appends line to the lines for note. It returns an error only to match the visitor signature.
func (l noteLines) addLine(note, line string) error {
	l[note] = append(l[note], line)
	return nil
}

// IsAppendOnly reports whether update, of a records ref, removes no record.
func IsAppendOnly(ctx context.Context, repo *git.Repo, update git.RefUpdate) (bool, error) {
	commit, err := repo.LookupCommit(string(update.New))
	if err != nil || commit != update.New {
		return false, err
	}
	removed, err := findMissingLines(ctx, repo, update.Old, update.New)
	if err != nil {
		return false, err
	}
	return len(removed) == 0, nil
}

// mergeNotes returns a commit with the union of the note lines in the commits local and fetched. It builds on the commit
// that has more notes, so its cost depends on the smaller difference. It returns fetched if local adds nothing to it.
func mergeNotes(ctx context.Context, repo *git.Repo, local, fetched git.ID) (git.ID, error) {
	if local == "" || fetched == "" || local == fetched {
		return cmp.Or(fetched, local), nil
	}
	changedFiles, err := repo.ListChangedEntries(ctx, local, fetched)
	if err != nil {
		return "", err
	}
	noteCountDelta := 0 // the notes in fetched minus those in local
	reversedFiles := make([]git.FileDiff, len(changedFiles))
	for i, file := range changedFiles {
		reversedFiles[i] = git.FileDiff{Path: file.Path, Mode: file.OldMode, ID: file.OldID}
		if file.OldID == "" {
			noteCountDelta++
		} else if file.ID == "" {
			noteCountDelta--
		}
	}
	if noteCountDelta >= 0 {
		localLines := noteLines{}
		if err := visitAddedLines(repo, reversedFiles, fetched, localLines.addLine); err != nil {
			return "", err
		}
		if noteCountDelta > 0 || len(localLines) == 0 {
			return localLines.commitOnto(ctx, repo, fetched)
		}
	}
	fetchedLines := noteLines{}
	if err := visitAddedLines(repo, changedFiles, local, fetchedLines.addLine); err != nil {
		return "", err
	}
	return fetchedLines.commitOnto(ctx, repo, local)
}
