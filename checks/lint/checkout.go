package lint

import (
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/policies/tools"
)

// openSnapshot locks the snapshot that checkout names, and releases any other.
func (d *driver) openSnapshot(ctx context.Context, checkout toolchain.Checkout) error {
	if d.snap != nil && d.snapshotName == checkout.SnapshotName {
		return nil
	}
	d.closeSnapshot()
	snap, err := snapshot.Open(ctx, d.in.Repo, snapshot.Options{
		Purpose: checkout.SnapshotName, SkipNodeModules: checkout.SkipNodeModules, Policy: d.in.Policy, Progress: d.in.Progress,
	})
	if err != nil {
		return err
	}
	d.snap, d.snapshotName = snap, checkout.SnapshotName
	return nil
}

func (d *driver) closeSnapshot() {
	if d.snap != nil {
		d.snap.Close()
		d.snap = nil
	}
}

// Checkout implements toolchain.LintWorkspace.
func (p *pass) Checkout(ctx context.Context, checkout toolchain.Checkout) (*snapshot.Snapshot, error) {
	if err := p.openSnapshot(ctx, checkout); err != nil {
		return nil, err
	}
	markerFile := filepath.Join(p.snap.TempDir(), "checked-out")
	if info, err := os.Stat(markerFile); err == nil && checkout.SeparatesModTimes {
		const clockMargin = 20 * time.Millisecond // a file system's clock lags by up to one tick
		time.Sleep(min(time.Second, time.Until(info.ModTime().Truncate(time.Second).Add(time.Second+clockMargin))))
	}
	if err := p.fillSnapshot(ctx, checkout); err != nil {
		return nil, err
	}
	if err := p.installConfigs(checkout); err != nil {
		return nil, err
	}
	if checkout.SeparatesModTimes {
		if err := os.WriteFile(markerFile, nil, 0o600); err != nil {
			return nil, err
		}
	}
	return p.snap, nil
}

func (p *pass) fillSnapshot(ctx context.Context, checkout toolchain.Checkout) error {
	if checkout.IsPartial {
		return p.snap.CheckoutPartial(ctx, checkout.PartialFiles)
	}
	tree, err := checkout.Revision.ResolveTree()
	if err != nil {
		return err
	}
	if err := p.snap.Checkout(ctx, tree); err != nil {
		return err
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(checkout.ExternalPaths))) { // a parent precedes its children
		if err := p.snap.CopyFromWorkTree(name); err != nil {
			return err
		}
	}
	for name, content := range p.fixedContent {
		if err := os.WriteFile(p.snap.Path(name), []byte(content), 0o600); err != nil { // an existing file retains its mode
			return err
		}
	}
	return nil
}

// installConfigs replaces the revision's configuration files with those of the pass, for the units of checkout.
func (p *pass) installConfigs(checkout toolchain.Checkout) error {
	configs := map[string]*toolchain.Config{}
	for _, unit := range checkout.Units {
		for _, dir := range toolchain.ListDirectories(unit) {
			config, err := p.findConfig(dir)
			if err != nil {
				return err
			}
			if config != nil {
				configs[dir] = config
			}
		}
	}
	files := map[string]git.Entry{}
	for _, config := range configs {
		for _, entry := range config.Files {
			files[entry.Path] = entry
		}
	}
	discoverable, err := listDiscoverableConfigs(checkout.Revision, configs)
	if err != nil {
		return err
	}
	sections, sharedFiles := map[string][]string{}, map[string]string{}
	for _, config := range configs {
		maps.Copy(sections, config.Sections)
		maps.Copy(sharedFiles, config.SharedFiles)
	}
	for _, name := range slices.AppendSeq(discoverable, maps.Keys(sharedFiles)) {
		if names := sections[path.Base(name)]; names != nil {
			if err := p.installSections(name, sharedFiles[name], names); err != nil {
				return err
			}
			continue
		}
		if _, isRetained := files[name]; isRetained {
			continue
		}
		if err := p.removeFile(name); err != nil {
			return err
		}
	}
	for name, entry := range files {
		current, err := checkout.Revision.FindEntry(name)
		if err != nil {
			return err
		}
		if current == entry && !checkout.IsPartial {
			continue
		}
		if err := p.snap.WriteEntry(entry); err != nil {
			return err
		}
	}
	return nil
}

// installSections replaces the sections of the snapshot's file name with those of source.
func (p *pass) installSections(name, source string, sections []string) error {
	content, err := os.ReadFile(p.snap.Path(name))
	isMissing := errors.Is(err, os.ErrNotExist)
	if err != nil && !isMissing {
		return err
	}
	replaced := toolchain.ReplaceSections(name, string(content), source, sections)
	if replaced == string(content) || (isMissing && path.Base(name) == "Cargo.toml") { // that would add an invalid crate
		return nil
	}
	return p.snap.WriteFile(name, []byte(replaced))
}

// removeFile deletes name from the snapshot, if it exists there.
func (p *pass) removeFile(name string) error {
	if err := os.Remove(p.snap.Path(name)); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

// listDiscoverableConfigs returns the files of revision that a tool would read as configuration for the directories in configs.
func listDiscoverableConfigs(revision *toolchain.Revision, configs map[string]*toolchain.Config) ([]string, error) {
	var names []string
	isListed, isWalked := map[string]bool{}, map[string]bool{}
	for dir, config := range configs {
		if len(config.Globs) == 0 {
			continue
		}
		var entries []git.Entry
		if config.IsRecursive && !isWalked[config.Dir] {
			isWalked[config.Dir] = true
			descendants, err := revision.ListRecursive(config.Dir)
			if err != nil {
				return nil, err
			}
			entries = descendants
		}
		for _, ancestor := range toolchain.ListAncestors(dir) {
			if isListed[ancestor] {
				break
			}
			isListed[ancestor] = true
			children, err := revision.ListDirectory(ancestor)
			if err != nil {
				return nil, err
			}
			entries = append(entries, children...)
		}
		for _, entry := range entries {
			isConfig := tools.MatchPathSuffix(config.Globs, entry.Path) || config.Sections[path.Base(entry.Path)] != nil
			if (entry.Mode.IsRegular() || entry.Mode == git.ModeSymlink) && isConfig {
				names = append(names, entry.Path)
			}
		}
	}
	return names, nil
}
