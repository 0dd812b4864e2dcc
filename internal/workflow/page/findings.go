package page

import (
	"fmt"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/review"
)

type finding struct {
	review.Thread
	Anchor   string
	Commit   git.ID // the commit that Line refers to
	Stale    bool   // Commit is not the displayed commit
	Deferred bool
}

// collectFindings lists each finding once. The review records take precedence, so that an edited run cannot hide their findings.
func collectFindings(source Source) []finding {
	var findings []finding
	indexByID := map[string]int{}
	addFinding := func(thread review.Thread, commit git.ID) *finding {
		index, exists := indexByID[thread.ID]
		if !exists || thread.ID == "" {
			index = len(findings)
			indexByID[thread.ID] = index
			isStale := commit != "" && commit != source.Run.CurrentCommit()
			findings = append(findings, finding{Thread: thread, Anchor: fmt.Sprint("finding-", index), Commit: commit, Stale: isStale})
		}
		entry := &findings[index]
		entry.Blocking = entry.Blocking || (thread.Blocking && entry.Status == review.ThreadOpen)
		return entry
	}
	if source.Change != nil {
		for _, recorded := range source.Change.ListFindings() {
			addFinding(recorded.Thread, recorded.Commit)
		}
	}
	for _, step := range source.Run.Steps {
		for _, thread := range step.Findings {
			addFinding(thread, step.Commit)
		}
	}
	for _, deferral := range source.Run.Deferrals {
		for _, thread := range deferral.Findings {
			addFinding(thread, "").Deferred = true
		}
	}
	return findings
}

func partitionBlocking(findings []finding) (blocking, nonBlocking []finding) {
	for _, entry := range findings {
		if entry.Blocking {
			blocking = append(blocking, entry)
		} else {
			nonBlocking = append(nonBlocking, entry)
		}
	}
	return blocking, nonBlocking
}

// attachFindings adds each finding to its row. It returns the findings that have no row, blocking ones first.
func (d *diff) attachFindings(findings []finding) []finding {
	var unattached []finding
	for _, entry := range findings {
		file := d.findUnchangedFile(entry.Commit, entry.Path)
		if file == nil || !file.attachFinding(entry) {
			unattached = append(unattached, entry)
		}
	}
	blocking, nonBlocking := partitionBlocking(unattached)
	return append(blocking, nonBlocking...)
}

// attachFinding adds entry to the row of its line, and reports whether that row is displayed.
func (f *diffFile) attachFinding(entry finding) bool {
	index := slices.IndexFunc(f.Rows, func(row diffRow) bool { return row.NewLine == int64(entry.Line) })
	if entry.Line <= 0 || index < 0 {
		return false
	}
	f.Rows[index].Findings = append(f.Rows[index].Findings, entry)
	f.FindingCount++
	return true
}

// findUnchangedFile returns the displayed file with the given new path if it has not changed since commit, or nil.
func (d *diff) findUnchangedFile(commit git.ID, path string) *diffFile {
	for _, file := range slices.Backward(d.Files) { // a type change lists the path twice, with the new file last
		if file.Path == path && d.isUnchangedSince(commit, path) {
			return file
		}
	}
	return nil
}

// isUnchangedSince reports whether path has the same blob in commit and in the head. It is false if either cannot be read.
func (d *diff) isUnchangedSince(commit git.ID, path string) bool {
	if id, _ := git.ParseID(string(commit)); id == "" {
		return false
	}
	repo := d.change.Repo
	tree, err := repo.ResolveTree(commit)
	if err != nil {
		return false
	}
	oldEntry, err := repo.Files(tree).FindEntry(path)
	if err != nil {
		return false
	}
	headEntry, err := repo.Files(d.change.Head.Tree).FindEntry(path)
	return err == nil && oldEntry.ID == headEntry.ID
}
