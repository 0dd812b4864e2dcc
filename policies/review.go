package policies

import (
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// Review configures the review marker.
type Review struct {
	Required  ReviewRequirement `yaml:"required" doc:"Whether a push needs a review: true, protected (only where work lands) or false."`
	Exempt    Globs             `yaml:"exempt" doc:"Branches that need only the scans until they land."`
	BlockAt   Severity          `yaml:"block_at" doc:"The lowest severity that blocks."`
	Freshness Freshness         `yaml:"freshness" doc:"Whether a review follows the change through a clean rebase, or names one commit."`
	Rounds    Count             `yaml:"rounds" doc:"How often a reviewer may request changes before a person must intervene."`
	Budget    Cost              `yaml:"budget" doc:"What the reviews of one change may cost, in US dollars. Default: no limit."`
	Reviewers Reviewers         `yaml:"reviewers" doc:"The programs that sentinel review runs, the strictest first. The first whose paths match is chosen."`
}

func defaultReview() Review {
	return Review{Required: RequiredAlways, BlockAt: High, Freshness: FreshnessChange, Rounds: 3}
}

// ReviewRequirement selects which pushes need a review.
type ReviewRequirement string

// The values of review.required.
const (
	RequiredAlways        ReviewRequirement = "true"
	RequiredWhenProtected ReviewRequirement = "protected"
	RequiredNever         ReviewRequirement = "false"
)

// Values implements Enum.
func (ReviewRequirement) Values() []string {
	return []string{string(RequiredAlways), string(RequiredWhenProtected), string(RequiredNever)}
}

// Freshness selects whether a review applies to the content of a change or to one commit.
type Freshness string

// The values of review.freshness.
const (
	FreshnessChange Freshness = "change"
	FreshnessCommit Freshness = "commit"
)

// Values implements Enum.
func (Freshness) Values() []string { return []string{string(FreshnessChange), string(FreshnessCommit)} }

// DefaultRecordsRef stores the review records in every clone, and by default on the remote.
const DefaultRecordsRef = "refs/notes/sentinel"

// Records configures where the remote stores the review records.
type Records struct {
	Ref string `yaml:"ref" doc:"The ref that stores the records on the remote. Name a branch if the remote rejects notes."`
}

// Validate implements Validator.
func (r Records) Validate() error {
	if !strings.HasPrefix(r.Ref, "refs/") || plumbing.ReferenceName(r.Ref).Validate() != nil {
		return &KeyError{"ref", "expected a full ref name such as refs/heads/sentinel-records"}
	}
	// Pushes to this ref are not evaluated as code, and a change can set it, so it must not be a tag or an ordinary branch.
	name := plumbing.ReferenceName(r.Ref)
	if name.IsTag() || (name.IsBranch() && !strings.HasPrefix(r.Ref, "refs/heads/sentinel-records")) {
		return &KeyError{"ref", "records cannot share a ref with code: use a branch whose name begins with sentinel-records"}
	}
	return nil
}
