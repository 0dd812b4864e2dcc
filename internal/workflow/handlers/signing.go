package handlers

import (
	"context"

	"github.com/sentinel-gate/sentinel/internal/handler/approve"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
)

// ConfirmFunc shows a change to an approver, and returns whether they agree to sign.
type ConfirmFunc func(approve.Summary) (bool, error)

// Signer writes signed records for one change with an approver's key.
type Signer struct {
	change   *session.Change
	approver session.Approver
}

// FindSigner returns the signer for the key in keyFile, or for git's signing key if keyFile is empty.
func (c *Change) FindSigner(ctx context.Context, keyFile string) (*Signer, error) {
	approver, err := c.source.FindApprover(ctx, keyFile)
	if err != nil {
		return nil, err
	}
	return &Signer{change: c.source, approver: approver}, nil
}

// Name returns the approver's name.
func (s *Signer) Name() string { return s.approver.Name() }

// AcceptGaps signs an acceptance of subjects, which name checks or steps that were blocked or inconclusive.
func (s *Signer) AcceptGaps(ctx context.Context, subjects []string, reason string) error {
	return approve.AcceptGaps(ctx, s.change, s.approver, subjects, reason)
}

// WaiveFinding signs a waiver of a finding, which need not be in the review records.
func (s *Signer) WaiveFinding(ctx context.Context, findingID, reason string) error {
	return approve.Waive(ctx, s.change, s.approver, findingID, reason, true)
}

// SignRelease signs the release of the change to zone if confirm returns true.
func (s *Signer) SignRelease(ctx context.Context, zone string, confirm ConfirmFunc) error {
	return approve.SignRelease(ctx, s.change, s.approver, zone, approve.Confirm(confirm))
}

// IsReleased reports whether a signed record releases the head commit to zone.
func (c *Change) IsReleased(zone string) bool { return approve.FindRelease(c.source, zone) != nil }

// ListWaivers returns the waivers that are in effect.
func (c *Change) ListWaivers() []state.Waiver {
	var waivers []state.Waiver
	for _, entry := range c.source.Status.Exceptions {
		if entry.Kind != review.Waiver {
			continue
		}
		for _, findingID := range entry.Subjects {
			waivers = append(waivers, state.Waiver{FindingID: findingID, Reply: entry.AuthorName() + ": " + entry.Text,
				SameContent: entry.HasSameContent()})
		}
	}
	return waivers
}

// ListAcceptedGaps returns the subjects of the signed acceptances, including those of earlier commits.
func (c *Change) ListAcceptedGaps() []string {
	var subjects []string
	for _, entry := range c.source.Status.Active {
		if entry.Kind == review.Gap {
			subjects = append(subjects, entry.Subjects...)
		}
	}
	return subjects
}
