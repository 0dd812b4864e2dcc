// Package remote reads the refs of the shared repository: from the remote itself, from the clone's remote-tracking
// refs, or from local branches if there is no remote.
package remote

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// View is a snapshot of the shared repository's refs. It is live, offline or local.
type View struct {
	// Name is the remote's name, or its URL without credentials. It is empty in a local view.
	Name string
	// Connection runs commands against the remote. It is nil unless the view is live.
	Connection *git.Remote

	repo             *git.Repo
	branchPrefix     string   // of the refs that represent the shared repository's branches
	refs             git.Refs // nil until they are listed
	headRef          string   // the target of a live remote's HEAD
	extraRefPatterns []string // listed in addition to branches and tags
	assumedDefault   string   // set by AssumeDefault

	presentObjects map[git.ID]bool   // objects of a live remote that the repository has
	cachedTips     map[string]git.ID // the values passed to writeCachedTip, by branch
}

// DefaultName returns the name of the remote that online commands use, or "" if the clone has no remote.
func DefaultName(repo *git.Repo) string {
	remotes := repo.Config.ListRemotes()
	for _, name := range []string{repo.Config.Get("sentinel.remote"), "origin", repo.Config.Get("branch." + repo.Branch + ".remote")} {
		if slices.Contains(remotes, name) {
			return name
		}
	}
	if len(remotes) > 0 {
		return remotes[0]
	}
	return ""
}

// NewLocalView returns a view in which repo itself is the shared repository.
func NewLocalView(repo *git.Repo) *View { return &View{repo: repo, branchPrefix: git.BranchPrefix} }

// NewOfflineView returns a view of the last fetched state of the remote name. It is local if name is empty or repo is bare.
func NewOfflineView(repo *git.Repo, name string) *View {
	if name == "" || repo.WorkTree == "" {
		return NewLocalView(repo)
	}
	view := &View{Name: name, repo: repo}
	view.branchPrefix = view.formatTrackingRef("")
	return view
}

// NewLiveView lists the current refs of the remote nameOrURL. The view is local if nameOrURL is empty.
func NewLiveView(ctx context.Context, repo *git.Repo, nameOrURL string) (*View, error) {
	if nameOrURL == "" {
		return NewLocalView(repo), nil
	}
	connection := repo.Remote(nameOrURL)
	view := &View{
		Name: nameOrURL, Connection: &connection, repo: repo, branchPrefix: git.BranchPrefix, extraRefPatterns: []string{"refs/notes/*"},
		presentObjects: map[git.ID]bool{}, cachedTips: map[string]git.ID{},
	}
	if parsedURL, err := url.Parse(nameOrURL); err == nil && parsedURL.User != nil {
		parsedURL.User = nil
		view.Name = parsedURL.String()
	}
	return view, view.RefreshRefs(ctx)
}

// RefreshRefs lists the refs of a live remote again.
func (v *View) RefreshRefs(ctx context.Context) error {
	refs, headRef, err := v.Connection.ListRefs(ctx, v.extraRefPatterns...)
	if err != nil {
		return v.wrapReadError(err)
	}
	v.refs = refs
	v.headRef = headRef
	return nil
}

func (v *View) wrapReadError(err error) error {
	return problem.Blockedf("cannot read from %s: %w", v.Name, err).WithNextStep("git ls-remote " + text.QuoteShellWord(v.Name))
}

// FormatBranch returns branch as messages show it: with the remote's name as a prefix, if the remote is configured.
func (v *View) FormatBranch(branch string) string {
	if slices.Contains(v.repo.Config.ListRemotes(), v.Name) {
		return v.Name + "/" + branch
	}
	return branch
}

// LookupRef returns the value of ref in the shared repository, without fetching the object. An offline view returns "".
func (v *View) LookupRef(ctx context.Context, ref string) (git.ID, error) {
	if v.Name == "" {
		return v.repo.Lookup(ref)
	}
	if v.Connection == nil {
		return "", nil
	}
	isListed := slices.Contains(v.extraRefPatterns, ref) || strings.HasPrefix(ref, git.BranchPrefix) ||
		strings.HasPrefix(ref, "refs/tags/") || strings.HasPrefix(ref, "refs/notes/")
	if !isListed {
		v.extraRefPatterns = append(v.extraRefPatterns, ref)
		if err := v.RefreshRefs(ctx); err != nil {
			return "", err
		}
	}
	return v.refs[ref], nil
}

// SetRef updates a live view after this process has pushed id to ref.
func (v *View) SetRef(ref string, id git.ID) { v.refs[ref] = id }

// LookupBranch returns the tip of branch without fetching it, or "" if there is no such branch.
func (v *View) LookupBranch(branch string) (git.ID, error) {
	switch {
	case v.Connection != nil:
		return v.refs[v.branchPrefix+branch], nil
	case v.Name != "":
		return v.lookupOfflineTip(branch)
	}
	return v.repo.Lookup(v.branchPrefix + branch)
}

// FetchBranch is LookupBranch, but also fetches the commit if the repository does not have it.
func (v *View) FetchBranch(ctx context.Context, branch string) (git.ID, error) {
	tip, err := v.LookupBranch(branch)
	if err != nil {
		return "", err
	}
	if err := v.FetchObjects(ctx, tip); err != nil {
		return "", err
	}
	if cachedTip, ok := v.cachedTips[branch]; v.Connection != nil && (!ok || cachedTip != tip) {
		v.cachedTips[branch] = tip
		v.writeCachedTip(branch, tip)
	}
	return tip, nil
}

// FetchObjects fetches those of ids that the repository does not have, in one request. It does nothing unless the view is live.
func (v *View) FetchObjects(ctx context.Context, ids ...git.ID) error {
	if v.Connection == nil {
		return nil
	}
	var missingIDs []git.ID
	for _, id := range ids {
		if v.presentObjects[id] {
			continue
		}
		localID, err := v.repo.Lookup(string(id))
		if err != nil {
			return err
		}
		if localID == id {
			v.presentObjects[id] = true
		} else {
			missingIDs = append(missingIDs, id)
		}
	}
	if len(missingIDs) == 0 {
		return nil
	}
	if err := v.Connection.Fetch(ctx, missingIDs, false); err != nil {
		return v.wrapReadError(err)
	}
	return nil
}

// FetchFullHistory fetches all ancestors of commits into a shallow clone.
func (v *View) FetchFullHistory(ctx context.Context, commits ...git.ID) error {
	if v.Connection == nil || !v.repo.Shallow {
		return nil
	}
	commits = slices.DeleteFunc(commits, func(id git.ID) bool { return id == "" })
	if err := v.Connection.Fetch(ctx, commits, true); err != nil {
		return v.wrapReadError(err)
	}
	return nil
}

// loadRefs lists the refs of an offline or local view on first use.
func (v *View) loadRefs(ctx context.Context) error {
	if v.refs != nil {
		return nil
	}
	prefix := v.branchPrefix
	if v.Name == "" {
		prefix = "refs/"
	}
	refs, err := v.repo.ListRefs(ctx, prefix)
	if err != nil {
		return err
	}
	v.refs = refs
	return nil
}

// ListBranches returns the sorted branch names.
func (v *View) ListBranches(ctx context.Context) ([]string, error) {
	if err := v.loadRefs(ctx); err != nil {
		return nil, err
	}
	var branches []string
	for ref := range v.refs {
		if branch, ok := strings.CutPrefix(ref, v.branchPrefix); ok {
			branches = append(branches, branch)
		}
	}
	slices.Sort(branches)
	return branches, nil
}

// ListTips returns the distinct objects that the view's refs point to.
func (v *View) ListTips(ctx context.Context) ([]git.ID, error) {
	if err := v.loadRefs(ctx); err != nil {
		return nil, err
	}
	return slices.Compact(slices.Sorted(maps.Values(v.refs))), nil
}
