package change

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/rules"
)

// Update is one ref of a push.
type Update struct {
	git.RefUpdate
	// SourceBranch is the local branch that is pushed, or "" for another revision.
	SourceBranch string
}

// Branch returns the branch that is updated, or "" for another kind of ref.
func (u Update) Branch() string {
	if branch, isBranch := strings.CutPrefix(u.Ref, git.BranchPrefix); isBranch {
		return branch
	}
	return ""
}

// Spec returns the change that a branch update pushes.
func (u Update) Spec() Spec {
	spec := NewSpec(u.Branch(), u.New)
	if u.SourceBranch != "" && u.SourceBranch != u.Branch() {
		spec.BranchNames = append(spec.BranchNames, u.SourceBranch)
	}
	return spec
}

// PublishedSet is the history that the remote has, extended by the refs of a push as they are evaluated.
type PublishedSet struct {
	tips        []git.ID
	updates     []Update
	unpublished *git.Graph // what updates add to tips; nil until first needed
}

// NewPublishedSet returns the set of everything that tips contain. updates are the refs that will be resolved against it.
func NewPublishedSet(tips []git.ID, updates []Update) *PublishedSet {
	return &PublishedSet{tips: tips, updates: updates}
}

// AddTip marks the history of tip as published.
func (p *PublishedSet) AddTip(tip git.ID) { p.tips = append(p.tips, tip) }

// takeCommits returns the commits that head is the first ref to publish, and excludes them from later calls.
func (p *PublishedSet) takeCommits(ctx context.Context, repo *git.Repo, head git.ID) ([]git.Commit, error) {
	if slices.Contains(p.tips, head) {
		return nil, nil
	}
	if p.unpublished == nil {
		heads := []git.ID{head}
		for _, update := range p.updates {
			heads = append(heads, update.New)
		}
		graph, err := repo.ReadGraph(ctx, heads, append([]git.ID{""}, p.tips...))
		if err != nil {
			return nil, err
		}
		p.unpublished = graph
	}
	return p.unpublished.ExtractCommits(head), nil
}

// ResolveUnpublished returns what the object id adds to published, and the rules for it. The delta is nil if it adds nothing.
func (r *Resolver) ResolveUnpublished(ctx context.Context, id git.ID, published *PublishedSet) (*checks.Change, *rules.Rules, error) {
	if id == "" || slices.Contains(published.tips, id) {
		return nil, nil, nil
	}
	object, messages, err := r.peelTags(id)
	if err != nil {
		return nil, nil, err
	}
	var head, base git.ID
	var commits []git.Commit
	if object.Type == "commit" {
		head = object.ID
		commits, err = published.takeCommits(ctx, r.Repo, head)
		if err != nil {
			return nil, nil, err
		}
		base, err = r.findBoundary(ctx, head, commits)
		if err != nil || (base == head && len(messages) == 0) {
			return nil, nil, err
		}
	}
	effective, err := r.LoadRules(ctx, head, "")
	if err != nil {
		return nil, nil, err
	}
	baseTree, err := r.Repo.ResolveTree(base)
	if err != nil {
		return nil, nil, err
	}
	delta := checks.NewCommittedChange(ctx, r.Repo, baseTree, git.Range{Head: head})
	delta.SetCommits(commits)
	delta.Messages = messages
	if object.Type == "tree" {
		delta.IsWholeTree = true
		delta.Tree = func() (git.ID, error) { return object.ID, nil }
	}
	return delta, effective, nil
}

// peelTags returns the first object from id that is not a tag, with the messages of the tags and the content of a blob.
func (r *Resolver) peelTags(id git.ID) (git.Object, []string, error) {
	var messages []string
	for {
		object, err := r.Repo.Read(string(id))
		if err != nil {
			return git.Object{}, nil, err
		}
		switch object.Type {
		case "commit", "tree":
			return object, messages, nil
		case "blob":
			return object, append(messages, string(object.Data)), nil
		}
		header, message, _ := strings.Cut(string(object.Data), "\n\n")
		objectLine, _, _ := strings.Cut(header, "\n")
		id = git.ID(strings.TrimPrefix(objectLine, "object "))
		messages = append(messages, message)
	}
}

// ParseReviewRef returns the change for Gerrit's refs/for/BRANCH[/TOPIC][%OPTIONS], and whether OPTIONS submit it at once.
func (r *Resolver) ParseReviewRef(update Update) (spec Spec, isSubmit bool, err error) {
	name := strings.TrimPrefix(strings.TrimPrefix(update.Ref, "refs/for/"), git.BranchPrefix)
	name, options, _ := strings.Cut(name, "%")
	spec = NewSpec(update.SourceBranch, update.New)
	spec.Target = name
	for candidate := name; candidate != "." && candidate != "/"; candidate = path.Dir(candidate) {
		tip, err := r.View.LookupBranch(candidate)
		if err != nil {
			return Spec{}, false, err
		}
		if tip != "" {
			spec.Target = candidate
			break
		}
	}
	return spec, slices.Contains(strings.Split(options, ","), "submit"), nil
}
