package toolchain

import (
	"context"
	"path"
	"path/filepath"

	"github.com/sentinel-gate/sentinel/internal/text"
)

// MessageLinter is the Linter for a commit-msg command. A unit's ID is a commit message.
type MessageLinter struct{ *CommandLinter }

// FormatUnits implements Linter.
func (MessageLinter) FormatUnits(units []Unit) string { return text.FormatCount(len(units), "message") }

// HashInputs implements Linter. The driver's key contains the message, as the unit's ID.
func (l MessageLinter) HashInputs(ctx context.Context, revision *Revision, _ Unit) ([]string, error) {
	return l.CommandLinter.HashInputs(ctx, revision, Unit{ID: path.Clean(l.command.Dir)})
}

// Lint implements Linter. All messages share one checkout.
func (l MessageLinter) Lint(ctx context.Context, request LintRequest) ([]LintReport, error) {
	planned, err := l.planInvocation(ctx, request.Revision, Unit{ID: path.Clean(l.command.Dir)})
	if err != nil {
		return nil, err
	}
	snap, err := l.prepareSnapshot(ctx, request, planned)
	if err != nil {
		return nil, err
	}
	// This is the path that tools read when they are given no file.
	messageFile := filepath.Join(snap.Dir, ".git", "COMMIT_EDITMSG")
	var reports []LintReport
	for _, unit := range request.Units {
		if err := snap.WriteFile(snap.Rel(messageFile), []byte(unit.ID)); err != nil {
			return nil, err
		}
		outputs, err := l.runScript(ctx, snap, planned.script, []string{messageFile}, unit.ID)
		if err != nil {
			return nil, err
		}
		report := LintReport{Unit: unit, InputHash: planned.inputHash}
		for _, finding := range l.convertExitStatus(snap, nil, outputs[0]) {
			report.Findings = append(report.Findings, LintFinding{Finding: finding})
		}
		reports = append(reports, report)
	}
	return reports, nil
}
