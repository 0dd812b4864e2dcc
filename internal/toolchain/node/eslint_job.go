package node

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
)

// errNeedsFullSnapshot is the result of a partial job whose rules read other files.
var errNeedsFullSnapshot = errors.New("the rules need a full snapshot")

// eslintJob is one eslint process.
type eslintJob struct {
	request toolchain.LintRequest
	// config is that of the first unit. All units have the same working directory and configuration format.
	config *eslintConfig
	units  []toolchain.Unit
	// baseUnits and importerUnits are linted speculatively, because starting eslint costs more than a few files.
	// A partial job lints baseUnits if units have findings; a full job lints importerUnits if the rules read other files.
	baseUnits, importerUnits []toolchain.Unit
	// isPartial restricts the snapshot to the configuration and the manifests.
	isPartial    bool
	appliesFixes bool
}

func (j eslintJob) acceptsConfig(config *eslintConfig) bool {
	return config.Dir == j.config.Dir && config.isFlat == j.config.isFlat
}

func (l *Linter) groupIntoJobs(request toolchain.LintRequest) ([]eslintJob, error) {
	var jobs []eslintJob
	for _, unit := range request.Units {
		config := l.resolveFileConfig(unit.ID)
		if err := l.recordToolHash(config); err != nil {
			return nil, err
		}
		index := slices.IndexFunc(jobs, func(job eslintJob) bool { return job.acceptsConfig(config) })
		if index < 0 {
			index = len(jobs)
			jobs = append(jobs, eslintJob{request: request, config: config, isPartial: true})
		}
		jobs[index].units = append(jobs[index].units, unit)
		jobs[index].isPartial = jobs[index].isPartial && !l.needsFullSnapshot(config)
	}
	return jobs, nil
}

// runJob runs job, and repeats a partial one that fails in a full snapshot. It records which kind the configuration needs.
func (l *Linter) runJob(ctx context.Context, job eslintJob) ([]fileResult, error) {
	baseline := job.request.Baseline
	wasPartial := job.isPartial
	if job.isPartial {
		if baseline != nil {
			job.baseUnits = l.filterUncached(ctx, job, baseline, l.selectUnits(l.listChangedBaseFiles()))
		}
		results, err := l.runESLint(ctx, job)
		if toolchain.AsRunError(err) == nil && !errors.Is(err, errNeedsFullSnapshot) {
			return results, err
		}
		job.isPartial, job.baseUnits = false, nil
	}
	if baseline != nil {
		importers := slices.DeleteFunc(l.predictImporters(ctx), func(importer toolchain.Unit) bool {
			return slices.ContainsFunc(job.units, func(unit toolchain.Unit) bool { return unit.ID == importer.ID })
		})
		job.importerUnits = l.filterUncached(ctx, job, job.request.Revision, importers)
	}
	results, err := l.runESLint(ctx, job)
	if err != nil {
		return nil, err
	}
	hasBuilds := len(l.findBuilds(ctx, job.units[0].ID).paths) > 0 // the configuration itself may import a build
	readsOtherFiles := wasPartial
	for i := range results {
		results[i].IsFileLocal = results[i].IsFileLocal && !hasBuilds
		readsOtherFiles = readsOtherFiles || !results[i].IsFileLocal
	}
	key := l.computeObservationKey(job.config)
	if _, isObserved := cache.Get[bool](l.env.Cache, key); wasPartial || !isObserved {
		cache.Put(l.env.Cache, key, readsOtherFiles)
		job.config.needsFullSnapshot = nil
	}
	return results, nil
}

// filterUncached returns those of units that job can lint, and for which revision has no report yet.
func (l *Linter) filterUncached(ctx context.Context, job eslintJob, revision *toolchain.Revision, units []toolchain.Unit) []toolchain.Unit {
	return slices.DeleteFunc(units, func(unit toolchain.Unit) bool {
		config := l.resolveFileConfig(unit.ID)
		return !job.acceptsConfig(config) || (job.isPartial && config.readsUnknownFiles) || job.request.IsCached(ctx, revision, unit)
	})
}

// prepareSnapshot checks out what job needs, with the configuration of the linter.
func (l *Linter) prepareSnapshot(ctx context.Context, job eslintJob) (*snapshot.Snapshot, error) {
	revision := job.request.Revision
	checkout := toolchain.Checkout{SnapshotName: "eslint", Revision: revision, Units: slices.Concat(job.units, job.baseUnits, job.importerUnits)}
	configs := map[*eslintConfig]bool{}
	dirs := map[string]bool{}
	addAncestors := func(name string) {
		for _, dir := range toolchain.ListAncestors(path.Dir(name)) {
			dirs[dir] = true
		}
	}
	for _, unit := range checkout.Units {
		configs[l.resolveFileConfig(unit.ID)] = true
		addAncestors(unit.ID)
		if !job.isPartial {
			checkout.ExternalPaths = append(checkout.ExternalPaths, l.findBuilds(ctx, unit.ID).paths...)
		}
	}
	unitDirs := slices.Collect(maps.Keys(dirs))
	keys, configFiles := map[string]manifestKeys{}, map[string]git.Entry{}
	for config := range configs {
		maps.Copy(keys, config.manifestKeys)
		maps.Copy(configFiles, config.entries)
	}
	if job.isPartial {
		for name := range configFiles {
			addAncestors(name)
		}
		checkout.SnapshotName, checkout.IsPartial = "eslint files", true
		checkout.PartialFiles = l.listManifests(revision, dirs, configFiles)
	}
	snap, err := job.request.Checkout(ctx, checkout)
	if err != nil {
		return nil, err
	}
	if !job.config.isFlat {
		for _, dir := range unitDirs {
			name := path.Join(dir, manifestName)
			if err := writeManifestKeys(snap, name, l.readText(revision.Files, name), keys[name]); err != nil {
				return nil, err
			}
		}
	}
	if err := os.MkdirAll(snap.Path(job.config.Dir), 0o700); err != nil {
		return nil, err
	}
	return snap, nil
}

// listManifests returns the package.json in each of dirs, from revision or else from configFiles. Node resolves packages through them.
func (l *Linter) listManifests(revision *toolchain.Revision, dirs map[string]bool, configFiles map[string]git.Entry) []git.Entry {
	var manifests []git.Entry
	for dir := range dirs {
		name := path.Join(dir, manifestName)
		if entry := l.lookupEntry(revision.Files, name); entry.ID != "" {
			manifests = append(manifests, entry)
		} else if entry, ok := configFiles[name]; ok {
			manifests = append(manifests, entry)
		}
	}
	return manifests
}

// writeManifestKeys replaces the eslint keys of the package.json at name, whose current text is content, with keys.
func writeManifestKeys(snap *snapshot.Snapshot, name, content string, keys manifestKeys) error {
	var manifest map[string]json.RawMessage
	_ = json.Unmarshal([]byte(content), &manifest) // eslint reports an invalid manifest
	if bytes.Equal(manifest["eslintConfig"], keys.Config) && bytes.Equal(manifest["eslintIgnore"], keys.Ignore) {
		return nil
	}
	if manifest == nil {
		manifest = map[string]json.RawMessage{}
	}
	manifest["eslintConfig"], manifest["eslintIgnore"] = keys.Config, keys.Ignore
	maps.DeleteFunc(manifest, func(_ string, value json.RawMessage) bool { return value == nil })
	data, err := json.Marshal(manifest)
	if err != nil {
		return err
	}
	return snap.WriteFile(name, data)
}
