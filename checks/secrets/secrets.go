// Package secrets finds credentials in what a change would publish, with the
// rules of betterleaks and its own.
package secrets

import (
	"context"
	"slices"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

const checkName = "secrets"

// minCacheableBytes is the amount of text whose scan costs more than writing a cache entry, after an earlier
// ref of the push has compiled the rules.
const minCacheableBytes = 8 << 10

// Check refuses a change that would publish a secret.
var Check = checks.Check{
	Name:   checkName,
	IsScan: true,
	Stages: func(p *policies.Policy) policies.Stages { return p.Secrets.Stages },
	Run:    runCheck,
}

// cachedPass is the cache entry of a commit range without secrets. It also applies to any subrange, because a
// push excludes the commits that the remote has.
type cachedPass struct {
	Commits  []git.ID
	Findings []checks.Finding
}

func runCheck(ctx context.Context, in *checks.Input) (checks.Result, error) {
	settings, err := loadSettings(in)
	if err != nil {
		return checks.Result{}, err
	}
	settingsKey := string(cache.NewKey(settings.listCacheKeyParts()...))
	history, err := checks.Memoize(in.Memo, checkName, settingsKey, func() (*historyScanner, error) {
		return newHistoryScanner(in.Repo, settings.catalog), nil
	})
	if err != nil {
		return checks.Result{}, err
	}
	if in.Head == "" || in.IsWholeTree {
		return scanChange(ctx, in, settings, history, nil)
	}
	commits, err := in.Commits()
	if err != nil {
		return checks.Result{}, err
	}
	if len(commits)+len(in.Messages) == 0 {
		return checks.NewSkippedResult("nothing new is published"), nil
	}
	rangeParts := []string{checkName, string(in.Base), string(in.Head)}
	key := cache.NewKey(slices.Concat(rangeParts, settings.listCacheKeyParts(), []string{""}, in.Messages)...)
	result, isCached := getCachedPass(in.Cache, key, commits)
	if !isCached {
		isWarm := len(history.cleanCommits) > 0
		bytesBefore := history.scannedBytes.Load()
		result, err = scanChange(ctx, in, settings, history, commits)
		if err != nil {
			return checks.Result{}, err
		}
		if result.Summary != "" {
			return result, nil
		}
		if !isWarm || len(commits) >= minTriageCommits || history.scannedBytes.Load()-bytesBefore >= minCacheableBytes {
			cache.Put(in.Cache, key, cachedPass{Commits: git.ListCommitIDs(commits), Findings: result.Findings})
		}
	}
	result.Summary = text.FormatCount(len(commits), "commit")
	return result, nil
}

func getCachedPass(store *cache.Store, key cache.Key, commits []git.Commit) (result checks.Result, isCached bool) {
	cached, isCached := cache.Get[cachedPass](store, key)
	uncoveredCommits := map[git.ID]bool{}
	for _, commit := range commits {
		uncoveredCommits[commit.ID] = true
	}
	findings := slices.DeleteFunc(cached.Findings, func(finding checks.Finding) bool {
		return finding.Commit != "" && !uncoveredCommits[finding.Commit]
	})
	for _, id := range cached.Commits {
		delete(uncoveredCommits, id)
	}
	return checks.Result{Findings: findings, Cached: true}, isCached && len(uncoveredCommits) == 0
}

// scanChange scans commits, or the net diff for a staged change or a full scan. The result has a Summary only
// if it contains a blocking finding.
func scanChange(
	ctx context.Context, in *checks.Input, settings scanSettings, history *historyScanner, commits []git.Commit,
) (checks.Result, error) {
	scanned, err := history.scanChange(ctx, in, commits)
	if err != nil {
		return checks.Result{}, err
	}
	if slices.ContainsFunc(scanned.revisions, settings.isConfigFile) {
		if err := validateHeadConfig(in.Change); err != nil {
			return checks.Result{}, err
		}
	}
	return buildResult(ctx, in, settings, scanned, commits)
}

// buildResult converts the hits of scanned to findings, omitting the ignored and the pre-existing ones.
func buildResult(
	ctx context.Context, in *checks.Input, settings scanSettings, scanned scanResult, commits []git.Commit,
) (checks.Result, error) {
	result := checks.Result{Findings: settings.notices}
	if len(scanned.hits) == 0 {
		return result, nil
	}
	hits, err := filterPreexisting(ctx, in.Change, scanned)
	if err != nil {
		return result, err
	}
	ignoreEntries := parseIgnoreList(settings.ignoreSources...)
	var unignoredHits, blockingHits []secretHit
	for _, hit := range hits {
		isIgnored, err := ignoreEntries.contains(in.Repo, hit)
		if err != nil {
			return checks.Result{}, err
		}
		if !isIgnored {
			unignoredHits = append(unignoredHits, hit)
		}
	}
	if err := applyFalsePositiveRecords(in.Change, unignoredHits); err != nil {
		return checks.Result{}, err
	}
	for _, hit := range deduplicateHits(unignoredHits, commits) {
		result.Findings = append(result.Findings, hit.toFinding(in.Redact))
		if !hit.isAllowed() && !hit.isWarning() {
			blockingHits = append(blockingHits, hit)
		}
	}
	if len(blockingHits) == 0 {
		return result, nil
	}
	result.Summary, result.Next, err = buildRemediation(in.Change, blockingHits, commits)
	if err != nil {
		return checks.Result{}, err
	}
	hints, err := settings.listHints(in.Change, ignoreEntries)
	if err != nil {
		return checks.Result{}, err
	}
	result.Findings = append(result.Findings, hints...)
	return result, nil
}
