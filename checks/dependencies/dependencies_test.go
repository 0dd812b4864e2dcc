package dependencies

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/gittest"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/policies"
)

func TestMain(m *testing.M) { gittest.Main(m.Run) }

func TestEvaluateExpressionFollowsBooleanLogic(t *testing.T) {
	allowList := []policies.License{"MIT", "Apache-2.0", "LicenseRef-Ours"}
	ids := []string{"MIT", "Apache-2.0", "LicenseRef-Ours", "GPL-3.0-only", "SSPL-1.0", "LicenseRef-Theirs"}
	var drawExpression func(t *rapid.T, depth int) (string, bool)
	drawExpression = func(t *rapid.T, depth int) (string, bool) {
		kind := rapid.IntRange(0, min(depth, 1)*2).Draw(t, "kind")
		if kind == 0 {
			id := rapid.SampledFrom(ids).Draw(t, "id")
			return id, slices.Contains(allowList, policies.License(id))
		}
		left, isLeftAllowed := drawExpression(t, depth-1)
		right, isRightAllowed := drawExpression(t, depth-1)
		if kind == 1 {
			return "(" + left + " AND " + right + ")", isLeftAllowed && isRightAllowed
		}
		return "(" + left + " OR " + right + ")", isLeftAllowed || isRightAllowed
	}
	gittest.CheckProperty(t, 300, func(t *rapid.T) {
		expression, expected := drawExpression(t, 3)
		if actual, isValid := evaluateExpression(expression, allowList); actual != expected || !isValid {
			t.Fatalf("%s: isAllowed = %v, isValid = %v", expression, actual, isValid)
		}
	})
	for _, expression := range []string{"", "UNLICENSED", "MIT OR", "(MIT", "MIT)", "()", "MIT Apache-2.0", "MIT WITH", "BSD"} {
		if isAllowed, isValid := evaluateExpression(expression, allowList); isAllowed || isValid {
			t.Errorf("%q: isAllowed = %v, isValid = %v", expression, isAllowed, isValid)
		}
	}
}

func TestRegistryQueryUsesNewestMatchingVersion(t *testing.T) {
	if toolchain.FindProgram("npm") == "" && os.Getenv("CI") == "" {
		t.Skip("npm is not installed")
	}
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/lib" {
			http.NotFound(w, r)
			return
		}
		fmt.Fprint(w, `{"name": "lib", "dist-tags": {"latest": "2.0.0"}, "versions": {
			"1.10.0": {"name": "lib", "version": "1.10.0", "license": "SSPL-1.0"},
			"1.9.0": {"name": "lib", "version": "1.9.0", "license": "MIT"},
			"2.0.0": {"name": "lib", "version": "2.0.0"}}}`)
	}))
	defer registry.Close()
	t.Setenv("npm_config_registry", registry.URL)
	t.Setenv("npm_config_noproxy", "127.0.0.1")
	t.Setenv("npm_config_cache", t.TempDir())
	repo, err := git.Open(t.Context(), gittest.New(t).Dir)
	if err != nil {
		t.Fatal(err)
	}
	defer repo.Close()
	resolver := &licenseResolver{in: &checks.Input{Change: &checks.Change{Repo: repo}, Cache: cache.NewMemoryStore()}}
	for spec, expected := range map[string]string{
		"lib ^1": "SSPL-1.0",
		"lib 2":  "it declares none",
		"gone 1": "cannot read the licence of gone 1: npm",
	} {
		name, version, _ := strings.Cut(spec, " ")
		dependency := declaredDependency{manifest: packageJSON, name: name, source: name, version: version}
		actual, err := resolver.resolveLicense(t.Context(), repo.Files(repo.EmptyTree()), dependency)
		if !strings.Contains(fmt.Sprint(actual, err), expected) {
			t.Errorf("%s: license = %+v, error = %v; expected %q", spec, actual, err, expected)
		}
	}
}
