package review

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/remote"
)

// trackingRefPrefix starts the name of each tracking ref. A tracking ref contains every record seen on one remote.
const trackingRefPrefix = "refs/sentinel/records/"

// anySource is the value of the forwardFrom setting that matches every source.
const anySource = "*"

// formatTrackingRef returns the tracking ref of the remote with the given name or URL.
func formatTrackingRef(repo *git.Repo, nameOrURL string) string {
	return trackingRefPrefix + hashString(remote.ResolveIdentity(repo, nameOrURL))[:16]
}

// FormatForwardKey returns the git configuration key that lists the remotes whose records may be sent to nameOrURL.
func FormatForwardKey(nameOrURL string) string { return "sentinel." + nameOrURL + ".forwardFrom" }

// listForwardSources returns the values of the forwardFrom settings for the remote with the given name or URL.
func listForwardSources(repo *git.Repo, nameOrURL string) []string {
	identity := remote.ResolveIdentity(repo, nameOrURL)
	var sources []string
	for _, setting := range repo.Config {
		subkey, hasSection := strings.CutPrefix(setting.Key, "sentinel.")
		destination, hasName := strings.CutSuffix(subkey, ".forwardfrom")
		if hasSection && hasName && remote.ResolveIdentity(repo, destination) == identity {
			sources = append(sources, setting.Value)
		}
	}
	return sources
}

// The journal lists the ids of the records created in this clone. Its first word is the commit that the records ref
// pointed to when the journal was created, if any: the provenance of the records in that commit is unknown.
func journalPath(repo *git.Repo) string { return filepath.Join(repo.StateDir(), "created-records") }

// createJournal creates the journal if it does not exist. It must be called before the records ref is updated.
func createJournal(repo *git.Repo) error {
	if _, err := os.Stat(journalPath(repo)); err == nil {
		return nil
	}
	tip, err := repo.Lookup(localRef)
	if err != nil {
		return err
	}
	return appendToJournal(repo, string(tip))
}

// appendToJournal writes id between newlines, so that an interrupted write cannot corrupt the next entry.
func appendToJournal(repo *git.Repo, id string) error {
	if err := os.MkdirAll(repo.StateDir(), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(journalPath(repo), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString("\n" + id + "\n")
	return errors.Join(err, file.Close())
}

// provenance determines where the clone's records came from, relative to one destination remote.
type provenance struct {
	createdIDs []string
	// legacy contains the records that the clone had before it had a journal.
	legacy *Notes
	// forwarded contains the records of the remotes that the destination's forwardFrom settings name.
	forwarded   *Notes
	forwardsAll bool

	loadFetched   func() (*Notes, error) // the records of all remotes
	loadUserEmail func() string
}

func loadProvenance(ctx context.Context, repo *git.Repo, destination string) (*provenance, error) {
	journal, err := os.ReadFile(journalPath(repo))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	p := &provenance{createdIDs: strings.Fields(string(journal)), legacy: NewNotes(repo), forwarded: NewNotes(repo)}
	if len(p.createdIDs) > 0 && len(p.createdIDs[0]) == len(repo.EmptyTree()) {
		legacyTip, err := repo.LookupCommit(p.createdIDs[0])
		if err != nil {
			return nil, err
		}
		p.legacy.IncludeCommits(legacyTip)
	}
	for _, source := range listForwardSources(repo, destination) {
		p.forwardsAll = p.forwardsAll || source == anySource
		tip, err := repo.Lookup(formatTrackingRef(repo, source))
		if err != nil {
			return nil, err
		}
		p.forwarded.IncludeCommits(tip)
	}
	p.loadFetched = sync.OnceValues(func() (*Notes, error) {
		refs, err := repo.ListRefs(ctx, trackingRefPrefix)
		if err != nil {
			return nil, err
		}
		return NewNotes(repo, slices.Collect(maps.Values(refs))...), nil
	})
	p.loadUserEmail = sync.OnceValue(func() string { return repo.ResolveUser(ctx).Email })
	return p, nil
}

// isForwarded reports whether the user has opted in to sending record to the destination.
func (p *provenance) isForwarded(record storedRecord) (bool, error) {
	if !p.forwardsAll {
		return p.forwarded.containsRecord(record)
	}
	isFetched, err := p.isFetched(record)
	if err != nil || isFetched {
		return isFetched, err
	}
	isLocal, err := p.isLocal(record) // a record that is neither came from an unknown remote
	if err != nil {
		return false, err
	}
	return !isLocal, nil
}

// isFetched reports whether record has been seen on any remote.
func (p *provenance) isFetched(record storedRecord) (bool, error) {
	fetched, err := p.loadFetched()
	if err != nil {
		return false, err
	}
	return fetched.containsRecord(record)
}

// isLocal reports whether record was created in this clone. A record of unknown provenance is local if the user created it.
func (p *provenance) isLocal(record storedRecord) (bool, error) {
	if slices.Contains(p.createdIDs, record.id) {
		return true, nil
	}
	if !strings.EqualFold(record.Creator.Email, p.loadUserEmail()) {
		return false, nil
	}
	isLegacy, err := p.legacy.containsRecord(record)
	if err != nil || isLegacy {
		return isLegacy, err
	}
	isFetched, err := p.isFetched(record)
	if err != nil {
		return false, err
	}
	return !isFetched, nil
}

// isAllowed reports whether record may be sent to the destination with its change.
func (p *provenance) isAllowed(record storedRecord) (bool, error) {
	isLocal, err := p.isLocal(record)
	if err != nil || isLocal {
		return isLocal, err
	}
	return p.isForwarded(record)
}
