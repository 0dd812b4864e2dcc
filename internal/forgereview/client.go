// Package forgereview reads the reviews and threads of a change's pull requests, and
// converts them to entries that count as review records do.
package forgereview

import (
	"context"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/forge"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/remote"
	"github.com/sentinel-gate/sentinel/policies"
)

// CommentPrefix begins each comment in which Sentinel posts a finding.
const CommentPrefix = "<!-- sentinel "

// Client queries the forge of one remote. It caches every response, errors included, until ClearCache.
type Client struct {
	repo *git.Repo
	view *remote.View
	// isAudit is set when landed history is evaluated, each range against the target as it was then.
	isAudit bool
	caches  *responseCaches
}

type responseCaches struct {
	connection  responseCache[struct{}, forge.Forge]
	writeAccess responseCache[string, bool]
	// By source branch; "" stands for all branches.
	openPulls   responseCache[string, []forge.PullRequest]
	closedPulls responseCache[string, []forge.PullRequest]
	// By the commit that the forge made.
	mergedPulls responseCache[git.ID, []forge.PullRequest]
	indexes     responseCache[indexKey, pullIndex]
	// By pull request number.
	threads responseCache[int, []forge.Thread]
	reviews responseCache[int, []forge.Review]
	authors responseCache[int, []string]
	pushes  responseCache[int, []forge.Push]
}

type response[V any] struct {
	value V
	err   error
}

// responseCache is ready for use as the zero value.
type responseCache[K comparable, V any] struct{ responses map[K]response[V] }

// getOrQuery returns the cached response for key, or else calls query and caches its response.
func (c *responseCache[K, V]) getOrQuery(key K, query func() (V, error)) (V, error) {
	cached, isCached := c.responses[key]
	if !isCached {
		cached.value, cached.err = query()
		if c.responses == nil {
			c.responses = map[K]response[V]{}
		}
		c.responses[key] = cached
	}
	return cached.value, cached.err
}

// NewClient returns a Client for the remote of view. It connects when first used.
func NewClient(repo *git.Repo, view *remote.View, isAudit bool) *Client {
	return &Client{repo: repo, view: view, isAudit: isAudit, caches: &responseCaches{}}
}

// ClearCache makes later calls query the forge again.
func (c *Client) ClearCache() { c.caches = &responseCaches{} }

// Connect returns the remote's forge, whether or not policy configures one.
func (c *Client) Connect(ctx context.Context, policy *policies.Policy) (forge.Forge, error) {
	return c.caches.connection.getOrQuery(struct{}{}, func() (forge.Forge, error) {
		return forge.Connect(ctx, c.repo, c.view.Name, policy)
	})
}

// IsEnabled reports whether the view is online, and policy or the clone configures a forge.
func (c *Client) IsEnabled(policy *policies.Policy) bool {
	return c.view.Connection != nil && forge.IsConfigured(c.repo, policy)
}

// CanApprove reports whether owner, a name in CODEOWNERS, is an account that can approve on the forge.
// Unless canQuery is set, and if the query fails, the account is assumed to have write access.
func (c *Client) CanApprove(ctx context.Context, policy *policies.Policy, owner string, canQuery bool) bool {
	login, isAccount := strings.CutPrefix(owner, "@")
	if !isAccount || strings.Contains(login, "/") || !policy.Approval.Forge || policy.Forge.Bots.Contains(login) {
		return false
	}
	if !canQuery || c.view.Connection == nil {
		return true
	}
	hasWriteAccess, err := c.caches.writeAccess.getOrQuery(login, func() (bool, error) {
		api, err := c.Connect(ctx, policy)
		if err != nil {
			return false, err
		}
		return api.HasWriteAccess(ctx, login)
	})
	return hasWriteAccess || err != nil
}
