package push

import (
	"context"
	"fmt"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/change"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/remote"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// publishRecords sends the records of the pushed changes before git sends the refs, if all verdicts passed.
// It adds a notice to verdicts[0] if records were withheld.
func (p *resolvedPush) publishRecords(ctx context.Context, verdicts []gate.Verdict, isDryRun bool) error {
	if slices.ContainsFunc(verdicts, func(verdict gate.Verdict) bool { return !verdict.Passed() }) {
		return nil
	}
	view := p.session.View
	records, err := p.resolver.OpenRecords(ctx, p.rules)
	if err != nil {
		return err
	}
	selection := selectPushedChanges(p.updates, verdicts)
	if len(p.updates) == 0 { // git lists no ref that is up to date
		if err := records.SelectUpToDate(ctx, view, &selection); err != nil {
			return err
		}
	}
	for _, update := range p.updates {
		if update.New != "" && (p.rules.IsRecordsRef(update.Ref) || review.IsTrackingRef(update.Ref)) {
			if err := records.CheckDirectPush(ctx, view, update.New, selection); err != nil {
				return err
			}
		}
	}
	if isDryRun || slices.ContainsFunc(p.updates, func(update change.Update) bool { return update.Ref == p.rules.RecordsRef() }) {
		return nil
	}
	result, err := p.session.PublishRecords(ctx, p.rules, selection)
	if err != nil {
		return err
	}
	if result.WithheldCount > 0 && len(verdicts) > 0 {
		verdicts[0].Notices = append(verdicts[0].Notices, p.formatWithheldNotice(result.WithheldCount))
	}
	return nil
}

// selectPushedChanges selects the branches in updates and the records that verdicts were based on.
func selectPushedChanges(updates []change.Update, verdicts []gate.Verdict) review.Selection {
	var selection review.Selection
	for _, update := range updates {
		if !isBranchUpdate(update) {
			continue
		}
		selection.Branches = append(selection.Branches, update.Branch())
		if update.SourceBranch != "" && update.SourceBranch != update.Branch() {
			selection.SourceBranches = append(selection.SourceBranches, update.SourceBranch)
		}
	}
	for _, verdict := range verdicts {
		selection.Entries = append(selection.Entries, verdict.Records...)
	}
	return selection
}

func (p *resolvedPush) formatWithheldNotice(withheldCount int) string {
	destination := p.session.View.Name
	source := "REMOTE"
	if defaultRemote := remote.DefaultName(p.session.Repo); defaultRemote != destination && defaultRemote != "" {
		source = text.QuoteShellWord(defaultRemote)
	}
	return fmt.Sprintf("withheld %s from another remote or an unpushed branch; to forward a remote's records: git config --add %s %s",
		text.FormatCount(withheldCount, "review record"), text.QuoteShellWord(review.FormatForwardKey(destination)), source)
}
