package coverage

import (
	"maps"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
)

// maxCachedRuns is the number of runs of the same code that are cached, such as those with the base's data and the head's.
const maxCachedRuns = 4

// cachedRun is a passed run. It is valid for a tree for which hashInputs of Result.Inputs returns InputsHash.
type cachedRun struct {
	InputsHash string                `json:"inputs_hash"`
	Result     *toolchain.TestResult `json:"result"`
}

func (e *executor) computeCacheKey(unit toolchain.TestUnit) cache.Key {
	return cache.NewKey("tests", e.fingerprint, unit.ID, unit.InputHash)
}

// cacheResult stores result, a run of unit in tree, if it passed. A failure's cause may be outside the cache key.
func (e *executor) cacheResult(tree git.ID, unit toolchain.TestUnit, result *toolchain.TestResult) {
	if result.IsFailed() || !result.HasProfile() || unit.InputHash == "" {
		return
	}
	if names := strings.Join(slices.Collect(maps.Keys(result.Tests)), "\n"); e.input.Redact(names) != names {
		return // The cache must not store a secret in the name of a test.
	}
	inputsHash, err := hashInputs(e.input.Repo, tree, result.Inputs)
	if err != nil {
		return // Without an entry, the unit runs again.
	}
	key := e.computeCacheKey(unit)
	runs, _ := cache.Get[[]cachedRun](e.input.Cache, key)
	runs = slices.DeleteFunc(runs, func(run cachedRun) bool { return run.InputsHash == inputsHash })
	runs = slices.Insert(runs, 0, cachedRun{InputsHash: inputsHash, Result: result})
	cache.Put(e.input.Cache, key, runs[:min(len(runs), maxCachedRuns)])
}

// loadCachedResults adds to target.results, for each of units that has no result yet, a cached run whose inputs are unchanged.
func (e *executor) loadCachedResults(target *revision, units []toolchain.TestUnit) {
	for _, unit := range units {
		if target.results[unit.ID] != nil {
			continue
		}
		runs, _ := cache.Get[[]cachedRun](e.input.Cache, e.computeCacheKey(unit))
		for _, run := range runs {
			if inputsHash, err := hashInputs(e.input.Repo, target.tree, run.Result.Inputs); err == nil && inputsHash == run.InputsHash {
				target.results[unit.ID] = run.Result
				break
			}
		}
	}
}
