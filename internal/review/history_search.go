package review

import (
	"context"
	"fmt"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/cache"
)

// LoadHistory finds the records of subject by its branch names and by its fingerprint.
func (s *RecordStore) LoadHistory(ctx context.Context, subject Subject) (History, error) {
	if s.Notes.IsEmpty() {
		return History{}, nil
	}
	if subject.IsLanding { // each commit range is evaluated once, so caching would not help
		return s.searchHistory(ctx, subject)
	}
	inputs := fmt.Sprint(s.Notes.tips, subject.BranchNames, subject.Target, subject.TargetTip, subject.Base, subject.Head,
		s.Policy.Review.Freshness, s.Policy.Target, s.Policy.Protected, s.Repo.Shallow, s.Notes.excludedChanges[subject.Branch()])
	key := cache.NewKey("history", s.Repo.CommonDir, inputs, s.Signers.ComputeFingerprint(s.Now))
	if cached, ok := cache.Get[History](s.Cache, key); ok {
		return cached, nil
	}
	history, err := s.searchHistory(ctx, subject)
	if err != nil {
		return History{}, err
	}
	cache.Put(s.Cache, key, history)
	return history, nil
}

// historySearch contains the state of one search for the records of subject.
type historySearch struct {
	*RecordStore
	subject Subject
	history History
	// resolvedChanges is the set of change ids that were added to history or have no active record.
	resolvedChanges map[string]bool
}

func (s *RecordStore) searchHistory(ctx context.Context, subject Subject) (History, error) {
	content, err := subject.Content()
	if err != nil {
		return History{}, err
	}
	subject.Content = func() (Fingerprint, error) { return content, nil }
	search := &historySearch{
		RecordStore: s, subject: subject, resolvedChanges: map[string]bool{}, history: History{Follows: map[string][]string{}},
	}
	search.history.EndedChanges = slices.Clone(s.Notes.excludedChanges[subject.Branch()])
	for _, branch := range subject.BranchNames {
		if err := search.addChangesByBranch(ctx, branch, true); err != nil {
			return History{}, err
		}
	}
	if err := search.addChangesByContent(ctx, content); err != nil {
		return History{}, err
	}
	// Two clones can concurrently start separate changes under one branch name.
	searchedBranches := slices.Clone(subject.BranchNames)
	for _, entry := range slices.Clone(search.history.Active) {
		if !entry.IsFresh() || entry.Branch == subject.Target || slices.Contains(searchedBranches, entry.Branch) {
			continue
		}
		searchedBranches = append(searchedBranches, entry.Branch)
		if err := search.addChangesByBranch(ctx, entry.Branch, false); err != nil {
			return History{}, err
		}
	}
	if err := search.inheritConcerns(ctx); err != nil {
		return History{}, err
	}
	search.history.sortCausally(search.history.Active)
	return search.history, nil
}

// addChangesByBranch adds the open changes under the name branch. isSubjectBranch is true if that is a name of the subject.
func (s *historySearch) addChangesByBranch(ctx context.Context, branch string, isSubjectBranch bool) error {
	changeIDs, err := s.Notes.listOpenChanges(branch)
	if err != nil {
		return err
	}
	matchesSubject := func(entry Entry) bool {
		if branch != s.subject.Target || entry.IsFresh() {
			return true
		}
		// All unpushed commits on the target share its name. Only those of this clone exist in the repository.
		head, _ := s.Repo.Lookup(string(entry.Head.Commit)) // a failed lookup counts as a missing commit
		return head != ""
	}
	for _, changeID := range changeIDs {
		if err := s.addChangeIf(ctx, changeID, isSubjectBranch, matchesSubject); err != nil {
			return err
		}
	}
	return nil
}

// addChangesByContent adds the changes indexed under content that have a fresh record, or a rejection of the same content.
func (s *historySearch) addChangesByContent(ctx context.Context, content Fingerprint) error {
	changeIDs, err := s.Notes.readLines(s.Notes.contentNoteName(content))
	if err != nil {
		return err
	}
	matchesSubject := func(entry Entry) bool {
		return entry.IsFresh() || (entry.Verdict == ChangesRequested && entry.HasSameContent())
	}
	for _, changeID := range changeIDs {
		if err := s.addChangeIf(ctx, changeID, false, matchesSubject); err != nil {
			return err
		}
	}
	return nil
}

// addChangeIf adds all active records of the change changeID to the history, if matchesSubject is true for any of them.
func (s *historySearch) addChangeIf(ctx context.Context, changeID string, foundByName bool, matchesSubject func(Entry) bool) error {
	if s.resolvedChanges[changeID] {
		return nil
	}
	entries, ignored, err := s.readEntries(changeID, s.history.Follows)
	if err != nil {
		return err
	}
	s.history.sortCausally(entries)
	groups, err := s.classifyEntries(ctx, s.subject, entries, s.history)
	if err != nil {
		return err
	}
	if err := s.collectLateApprovals(ctx, groups.late); err != nil {
		return err
	}
	for i := range groups.active {
		entry := &groups.active[i]
		entry.FoundByName = foundByName
		entry.StaleReason, err = s.StaleReason(ctx, entry.Record, s.subject)
		if err != nil {
			return err
		}
	}
	if err := s.detectLanding(ctx, groups.consumed, foundByName); err != nil {
		return err
	}
	if foundByName && len(groups.active) == 0 && len(entries) > 0 {
		s.history.EndedChanges = append(s.history.EndedChanges, changeID)
	}
	if len(groups.active) == 0 || slices.ContainsFunc(groups.active, matchesSubject) {
		s.resolvedChanges[changeID] = true
		s.history.Active = append(s.history.Active, groups.active...)
		s.history.Ignored = append(s.history.Ignored, ignored...)
	}
	return nil
}

// collectLateApprovals retains those of entries that approve the subject's content.
func (s *historySearch) collectLateApprovals(ctx context.Context, entries []Entry) error {
	for _, entry := range entries {
		isCollected := slices.ContainsFunc(s.history.LateApprovals, func(other Entry) bool { return other.ID == entry.ID })
		if entry.Kind != Approval || entry.IsSelfSigned(s.Policy.Approval) || isCollected {
			continue
		}
		staleReason, err := s.StaleReason(ctx, entry.Record, s.subject)
		if err != nil {
			return err
		}
		if staleReason == "" {
			s.history.LateApprovals = append(s.history.LateApprovals, entry)
		}
	}
	return nil
}

// detectLanding sets the history's Landed and Consumed if one of consumedEntries has the subject's content.
func (s *historySearch) detectLanding(ctx context.Context, consumedEntries []Entry, foundByName bool) error {
	if s.subject.Base.Commit == s.subject.Head.Commit {
		s.history.Landed = s.history.Landed || (foundByName && len(consumedEntries) > 0)
		return nil
	}
	for _, entry := range consumedEntries {
		difference, err := s.describeDifference(ctx, entry.Record, s.subject)
		if err != nil {
			return err
		}
		if difference != "" {
			continue
		}
		// If the content landed before the subject's base, it was reverted, and the subject applies it again.
		isReapplied, err := s.hasLandedOnTarget(ctx, entry.Record, Subject{Target: s.subject.Target, TargetTip: s.subject.Base.Commit})
		if err != nil {
			return err
		}
		s.history.Consumed = true
		s.history.Landed = s.history.Landed || !isReapplied
		return nil
	}
	return nil
}
