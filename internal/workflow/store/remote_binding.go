package store

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
)

// ErrOtherRemote reports that a run belongs to a different remote than the one that Sentinel now uses in this clone.
var ErrOtherRemote = errors.New("the run belongs to another remote")

// BindRemote records the current remote as the run's remote, or returns ErrOtherRemote if the run belongs to another.
// A remote that already has the run's ref is the run's remote, whatever its address.
func (l *Lock) BindRemote(run *state.Run) error {
	s := l.store
	address := s.readRemoteAddress(s.remoteName)
	isUnbound := l.local.RemoteAddress == "" && l.local.RemoteCommit == ""
	isSameAddress := address != "" && l.local.RemoteAddress == address
	if isUnbound || isSameAddress || s.findRemoteCommit(l.runID) != "" {
		l.local.RemoteAddress = address
		return nil
	}
	nextCommand := fmt.Sprintf("%s, then: sentinel run start %s --ticket FILE --branch %s",
		run.FormatCommand("cancel"), text.QuoteShellWord(run.Workflow), text.QuoteShellWord(run.Branch))
	for _, name := range s.repo.Config.ListRemotes() {
		if s.readRemoteAddress(name) == l.local.RemoteAddress {
			nextCommand = "git config sentinel.remote " + text.QuoteShellWord(name) + " && " + run.FormatCommand("resume")
		}
	}
	return problem.Blockedf("%w, so %s cannot continue on the remote %q", ErrOtherRemote, run.ID, s.remoteName).WithNextStep(nextCommand)
}

func (s *Store) readRemoteAddress(name string) string {
	return normalizeAddress(s.repo.Config.Get("remote." + name + ".url"))
}

// normalizeAddress reduces a remote URL to its host and path, so that the SSH and HTTPS URLs of one repository are equal.
func normalizeAddress(address string) string {
	if parsed, err := url.Parse(address); err == nil && strings.Contains(address, "://") {
		address = strings.ToLower(parsed.Hostname()) + parsed.Path
	} else if authority, path, ok := strings.Cut(address, ":"); ok && !strings.Contains(authority, "/") {
		host := authority[strings.LastIndex(authority, "@")+1:]
		address = strings.ToLower(host) + "/" + strings.TrimPrefix(path, "/")
	}
	return strings.TrimSuffix(strings.TrimRight(address, "/"), ".git")
}
