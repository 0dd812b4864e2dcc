package secrets

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/checks/allow"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/policies"
)

// deduplicateHits sorts hits by commit and retains, for each secret and file, the hits of the commit that
// introduced it. An inline allow in a later commit also covers the earlier commits, so that a false positive
// needs no history rewrite.
func deduplicateHits(hits []secretHit, commits []git.Commit) []secretHit {
	commitIndex := make(map[git.ID]int, len(commits))
	for i, commit := range commits {
		commitIndex[commit.ID] = i
	}
	slices.SortStableFunc(hits, func(a, b secretHit) int {
		return cmp.Or(commitIndex[a.commit]-commitIndex[b.commit], strings.Compare(a.path, b.path), a.line-b.line)
	})
	type secretKey struct{ path, rule, rawValue string }
	lastAllowedIndex := map[secretKey]int{}
	firstBlockingCommit := map[secretKey]git.ID{}
	for _, hit := range hits {
		if hit.isAllowed() {
			lastAllowedIndex[secretKey{hit.path, hit.rule, hit.rawValue}] = commitIndex[hit.commit]
		}
	}
	return slices.DeleteFunc(hits, func(hit secretHit) bool {
		key := secretKey{hit.path, hit.rule, hit.rawValue}
		if hit.path == "" {
			return false // each commit or tag message needs a separate fix
		}
		if allowedIndex, ok := lastAllowedIndex[key]; ok && (commitIndex[hit.commit] < allowedIndex || hit.isAllowed()) {
			return commitIndex[hit.commit] < allowedIndex
		}
		firstBlockingCommit[key] = cmp.Or(firstBlockingCommit[key], hit.commit)
		return firstBlockingCommit[key] != hit.commit
	})
}

func (h secretHit) toFinding(redact func(string) string) checks.Finding {
	if h.isAllowed() {
		directive := allow.Directive{Rule: h.rule, Reason: redact(h.directive.Reason)}
		finding := allow.NewFinding(h.path, h.line, redact(h.source), directive)
		finding.Commit = h.commit
		return finding
	}
	finding := checks.Finding{Rule: h.rule, Severity: policies.Critical, Path: h.path, Line: h.line, Commit: h.commit, Source: h.source}
	switch {
	case h.isUnscanned:
		finding.Severity = policies.Low
		finding.Message = fmt.Sprintf("not scanned for secrets: the file is binary and larger than %d MiB", maxBinaryFileBytes>>20)
	case h.isWarning():
		finding.Severity = policies.Low
		finding.Message = "this may be a secret; it does not block in tests, documentation or messages"
	case h.path == "" && h.commit == "":
		finding.Message = "a secret in the tag's message"
	case h.path == "":
		finding.Message = "a secret in the commit's message"
	case h.line == 0:
		finding.Message = "a kind of file that holds secrets"
	default:
		finding.Message = "this looks like a secret"
	}
	if h.isRecordable() && !h.isWarning() {
		finding.Detail = h.formatFalsePositiveHint()
	}
	if h.hasDirective {
		finding.Message += "; " + allow.MissingReasonMessage
	}
	return finding
}

// buildRemediation returns the instructions and the command that remove blockingHits, which must be sorted by
// commit.
func buildRemediation(change *checks.Change, blockingHits []secretHit, commits []git.Commit) (summary, next string, err error) {
	summary = "Found a secret. "
	if len(blockingHits) > 1 {
		summary = fmt.Sprintf("Found %d secrets. For each: ", len(blockingHits))
	}
	firstHit := blockingHits[0]
	if i := slices.IndexFunc(blockingHits, func(hit secretHit) bool { return hit.commit != "" }); i >= 0 {
		firstHit = blockingHits[i]
	}
	switch {
	case firstHit.commit != "":
		instruction, command, err := planRewrite(change, firstHit.commit, blockingHits, commits)
		if err != nil {
			return "", "", err
		}
		summary += "Rotate it, and edit the commit that added it: removing it later still publishes it. " + instruction
		next = command
	case firstHit.path == "":
		summary += "Make the tag again without it, and rotate it."
		next = "git tag --force --annotate --message MESSAGE NAME 'NAME^{}'"
	case change.IsWholeTree:
		summary += "Take it out, and rotate it: history keeps it."
	default:
		summary += "Take it out and stage the file again; rotate it if it has been shared."
	}
	return summary, next, nil
}

// planRewrite returns a command that rewrites commit without opening an editor, and the instruction that goes with it.
func planRewrite(change *checks.Change, commit git.ID, hits []secretHit, commits []git.Commit) (instruction, command string, err error) {
	const abbreviatedIDBytes = 7
	isInMessage := slices.ContainsFunc(hits, func(hit secretHit) bool { return hit.commit == commit && hit.path == "" })
	amendCommand := "git commit --amend --no-edit"
	commitCommand := "git commit --reuse-message=" + commit.Short()
	if isInMessage {
		amendCommand = "git commit --amend --message MESSAGE"
		commitCommand = "git commit --message MESSAGE"
	}
	checkedOutCommit, err := change.Repo.Lookup("HEAD")
	if err != nil {
		return "", "", err
	}
	if checkedOutCommit != change.Head {
		instruction = "Switch to its branch first. "
	}
	switch {
	case commit == change.Head && isInMessage:
		return instruction + "Give the commit a new message.", amendCommand, nil
	case commit == change.Head:
		return instruction + "Take it out and stage the file, then amend.", amendCommand, nil
	}
	rebaseCommand := fmt.Sprintf(`GIT_SEQUENCE_EDITOR="sed -i.bak '/^p[a-z]* %s/s/^p[a-z]*/edit/'" %s`,
		commit[:abbreviatedIDBytes], checks.FormatRewriteCommand(commit, change.Head, commits))
	rewritten := commits[slices.IndexFunc(commits, func(c git.Commit) bool { return c.ID == commit }):]
	if checkedOutCommit != change.Head || slices.ContainsFunc(rewritten, func(c git.Commit) bool { return len(c.Parents) != 1 }) {
		instruction += "The rebase stops at that commit: take it out, run `" + amendCommand + "`, then `GIT_EDITOR=true git rebase --continue`."
		return instruction, rebaseCommand, nil
	}
	instruction = fmt.Sprintf("Stage the files without it; the next step then squashes the last %d commits. To keep them separate, run `%s`.",
		len(rewritten), rebaseCommand)
	return instruction, "git reset --soft " + rewritten[0].FirstParent().Short() + " && " + commitCommand, nil
}
