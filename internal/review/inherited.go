package review

import (
	"context"
	"encoding/hex"
	"errors"
	"hash/fnv"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/sentinel-gate/sentinel/internal/git"
)

const (
	// maxSampleSize is the number of line hashes that a record stores of its diff.
	maxSampleSize = 32
	// minOverlap is the number of shared lines below which a match can be a coincidence, unless they are half of the subject.
	minOverlap = 3
)

// raisesConcern reports whether the record must follow its content into other changes.
func (r Record) raisesConcern() bool {
	return r.Kind == Objection || r.Verdict == ChangesRequested || len(r.Comments) > 0
}

// concernsNoteName indexes the records that raise a concern. Each line is a change id and the record's Sample.
func (n *Notes) concernsNoteName() string { return n.formatNoteName(hashString("concerns")) }

func formatConcernLine(record Record) string {
	return strings.Join(append([]string{record.Change}, record.Sample...), " ")
}

// visitLineHashes calls visit with a hash of the file and the text of each line that subject adds or removes.
// Lines without a letter or digit are too common to identify content.
func (s *RecordStore) visitLineHashes(ctx context.Context, subject Subject, visit func(hash string)) error {
	isSignificant := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	visitFile := func(file git.FileDiff, prefix string) {
		for _, hunk := range file.Hunks {
			for _, line := range hunk.Lines() {
				if strings.ContainsFunc(line, isSignificant) {
					hash := fnv.New32a()
					_, _ = io.WriteString(hash, prefix+"\x00"+strings.TrimSpace(line)) // a hash's Write cannot fail
					visit(hex.EncodeToString(hash.Sum(nil)))
				}
			}
		}
	}
	// Both prefixes have the file's path in the base, so that moving it changes no hash.
	err := s.Repo.StreamDiff(ctx, subject.Base.Tree, subject.Head.Tree, nil, func(file git.FileDiff) { visitFile(file, "+"+file.OldPath) })
	if err != nil {
		return err
	}
	return s.Repo.StreamDiff(ctx, subject.Head.Tree, subject.Base.Tree, nil, func(file git.FileDiff) { visitFile(file, "-"+file.Path) })
}

// sampleLines returns the smallest line hashes of the subject, which are a uniform sample of its lines.
func (s *RecordStore) sampleLines(ctx context.Context, subject Subject) ([]string, error) {
	var sample []string
	err := s.visitLineHashes(ctx, subject, func(hash string) {
		if i, isDuplicate := slices.BinarySearch(sample, hash); !isDuplicate && i < maxSampleSize {
			sample = slices.Insert(sample, i, hash)
			sample = sample[:min(len(sample), maxSampleSize)]
		}
	})
	return sample, err
}

// inheritConcerns adds the records of other changes that raised a concern about content which the subject contains.
func (s *historySearch) inheritConcerns(ctx context.Context) error {
	changes, err := s.findByCommitRange(ctx)
	if err != nil {
		return err
	}
	overlapping, err := s.findByOverlap(ctx)
	if err != nil {
		return err
	}
	changes = append(changes, overlapping...)
	for _, entry := range s.history.Active {
		changes = append(changes, entry.Inherits...)
	}
	for _, change := range sortUnique(changes) {
		start := len(s.history.Active)
		var targetErr error
		err := s.addChangeIf(ctx, change, false, func(entry Entry) bool {
			if !entry.raisesConcern() || targetErr != nil {
				return false
			}
			if !s.IsProtected(s.subject.Target) { // a stacked change can be for any final target
				return true
			}
			var applies bool
			applies, targetErr = s.appliesToTarget(entry.Record, s.subject.Target)
			return applies
		})
		if err := errors.Join(err, targetErr); err != nil {
			return err
		}
		for i := start; i < len(s.history.Active); i++ {
			s.history.Active[i].Description = "" // it describes the other change
			s.history.Active[i].Inherited = true
		}
	}
	return nil
}

// findByCommitRange returns the changes with a concern about consecutive commits of the subject. It needs no Sample.
func (s *historySearch) findByCommitRange(ctx context.Context) ([]string, error) {
	head, err := s.Repo.ReadCommit(s.subject.Head.Commit)
	if err != nil || head.FirstParent() == s.subject.Base.Commit { // one commit has the subject's own content
		return nil, err
	}
	steps, err := s.listFirstParentSteps(ctx, s.subject.Head.Commit, s.subject.Base.Commit)
	if err != nil {
		return nil, err
	}
	var changes []string
	for start := range steps {
		var content Fingerprint
		for _, step := range steps[start:min(len(steps), start+maxRangeLength)] {
			content += step.Content
			isIndexed, err := s.Notes.hasContent(content)
			if err != nil {
				return nil, err
			}
			if !isIndexed || content == 0 {
				continue
			}
			commitRange, err := s.newRangeSubject(s.subject.Target, steps[start].Parent, step.Revision, content)
			if err != nil {
				return nil, err
			}
			commitRange.TargetTip = s.subject.TargetTip
			matching, err := s.findConcernsAbout(ctx, commitRange, content)
			if err != nil {
				return nil, err
			}
			changes = append(changes, matching...)
		}
	}
	return changes, nil
}

// findConcernsAbout returns the changes indexed under content that raised a concern about exactly the diff of commitRange.
func (s *historySearch) findConcernsAbout(ctx context.Context, commitRange Subject, content Fingerprint) ([]string, error) {
	indexed, err := s.Notes.readLines(s.Notes.contentNoteName(content))
	if err != nil {
		return nil, err
	}
	entries, err := s.readUnverified(slices.DeleteFunc(indexed, func(change string) bool { return s.resolvedChanges[change] }))
	if err != nil {
		return nil, err
	}
	var changes []string
	for _, entry := range entries {
		if !entry.raisesConcern() || entry.Content != content {
			continue
		}
		difference, err := s.describeDifference(ctx, entry.Record, commitRange)
		if err != nil {
			return nil, err
		}
		if difference == "" {
			changes = append(changes, entry.Change)
		}
	}
	return changes, nil
}

// findByOverlap returns the changes with a concern about a diff of which the subject has more than half of the lines.
func (s *historySearch) findByOverlap(ctx context.Context) ([]string, error) {
	indexLines, err := s.Notes.readLines(s.Notes.concernsNoteName())
	if err != nil {
		return nil, err
	}
	isShared := map[string]bool{}
	var candidates [][]string
	for _, line := range indexLines {
		if fields := strings.Fields(line); len(fields) > 1 && !s.resolvedChanges[fields[0]] {
			candidates = append(candidates, fields)
			for _, hash := range fields[1:] {
				isShared[hash] = false
			}
		}
	}
	if len(candidates) == 0 {
		return nil, nil
	}
	lineCount := 0
	err = s.visitLineHashes(ctx, s.subject, func(hash string) {
		lineCount++
		if _, isSampled := isShared[hash]; isSampled {
			isShared[hash] = true
		}
	})
	if err != nil {
		return nil, err
	}
	var changes []string
	for _, fields := range candidates {
		change, sample := fields[0], fields[1:]
		sharedCount := 0
		for _, hash := range sample {
			if isShared[hash] {
				sharedCount++
			}
		}
		if 2*sharedCount > len(sample) && (sharedCount >= minOverlap || 2*sharedCount >= lineCount) {
			changes = append(changes, change)
		}
	}
	return changes, nil
}

// listInheritedChanges returns the other changes whose concerns apply to this one.
func (h History) listInheritedChanges() []string {
	var changes []string
	for _, entry := range h.Active {
		if !entry.FoundByName && entry.raisesConcern() && entry.Change != h.ChangeID() && entry.PullRequest == 0 {
			changes = append(changes, entry.Change)
		}
	}
	return sortUnique(changes)
}
