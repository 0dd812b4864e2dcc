package vulnerabilities

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/toolchain/golang/gocode"
	"github.com/sentinel-gate/sentinel/policies"
)

// scanHead returns the exposures of the module that consists of packages. It always scans the entire module,
// because one package can pass a vulnerable function to another as a value.
func (s *scanner) scanHead(ctx context.Context, packages []*gocode.Package) ([]exposure, error) {
	importHintKey := cache.NewKey("imports a vulnerable package", s.input.Repo.CommonDir, packages[0].Module.Dir)
	expectsImport, _ := cache.Get[bool](s.input.Cache, importHintKey)
	exposures, err := s.scanAtRequiredLevel(ctx, packages, expectsImport)
	if err != nil {
		return nil, err
	}
	cache.Put(s.input.Cache, importHintKey, hasReachability(exposures, policies.Imported))
	// After the change has landed, scanBase looks up this key.
	cache.Put(s.input.Cache, s.computeCacheKey(packages, selectScanLevel(exposures), joinRevisions(exposures)), exposures)
	return exposures, nil
}

// scanAtRequiredLevel runs the slow call graph analysis only if a vulnerable package is imported. If expectsImport
// is true, it starts with that analysis. Results are cached until the end of the current hour.
func (s *scanner) scanAtRequiredLevel(ctx context.Context, packages []*gocode.Package, expectsImport bool) ([]exposure, error) {
	currentHour := time.Now().UTC().Format("2006-01-02 15")
	needsCallGraph := s.input.Policy.Vulnerabilities.Level == policies.Called
	if needsCallGraph && expectsImport {
		exposures, err := s.scanWithCache(ctx, packages, policies.Called, currentHour)
		if !errors.Is(err, errCannotLoad) { // Only the call graph requires code that compiles.
			return exposures, err
		}
	}
	exposures, err := s.scanWithCache(ctx, packages, policies.Imported, currentHour)
	if err != nil {
		return nil, err
	}
	if needsCallGraph && hasReachability(exposures, policies.Imported) {
		return s.scanWithCache(ctx, packages, policies.Called, currentHour)
	}
	return exposures, nil
}

// scanWithCache calls runGovulncheck, unless a result for the same packages, level and databaseVersion is cached.
func (s *scanner) scanWithCache(
	ctx context.Context, packages []*gocode.Package, level policies.Reachability, databaseVersion string,
) ([]exposure, error) {
	key := s.computeCacheKey(packages, level, databaseVersion)
	if exposures, ok := cache.Get[[]exposure](s.input.Cache, key); ok {
		return exposures, nil
	}
	exposures, err := s.runGovulncheck(ctx, packages[0], level)
	if err != nil {
		return nil, err
	}
	cache.Put(s.input.Cache, key, exposures)
	return exposures, nil
}

func (s *scanner) computeCacheKey(packages []*gocode.Package, level policies.Reachability, databaseVersion string) cache.Key {
	parts := []string{"vulnerabilities", s.fingerprint, string(level), databaseVersion}
	for _, pkg := range packages {
		parts = append(parts, pkg.BuildHash())
	}
	return cache.NewKey(parts...)
}

func hasReachability(exposures []exposure, minimum policies.Reachability) bool {
	return slices.ContainsFunc(exposures, func(candidate exposure) bool { return candidate.Reachability.AtLeast(minimum) })
}

// selectScanLevel returns the fastest scan level that can detect all of exposures.
func selectScanLevel(exposures []exposure) policies.Reachability {
	if hasReachability(exposures, policies.Called) {
		return policies.Called
	}
	return policies.Imported
}

func joinRevisions(exposures []exposure) string {
	revisions := make([]string, len(exposures))
	for i := range exposures {
		revisions[i] = exposures[i].Revision
	}
	slices.Sort(revisions)
	return strings.Join(revisions, "\n")
}
