package main

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sentinel-gate/sentinel/internal/scripttest"
)

// TestFakeForges runs on fakes of GitHub and GitLab the scenarios that TestScripts runs on real Gitea.
func TestFakeForges(t *testing.T) {
	if testing.Short() {
		t.Skip("the scenarios are not unit tests")
	}
	for _, kind := range []string{"github", "gitlab"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			params := scripttest.Params(filepath.Join("..", "..", "testdata", "forge"))
			files, err := filepath.Glob(filepath.Join(params.Dir, "*.txtar"))
			if err != nil {
				t.Fatal(err)
			}
			params.Dir = ""
			params.Files = slices.DeleteFunc(files, func(file string) bool { return strings.HasPrefix(filepath.Base(file), "gitea_") })
			defaultSetup := params.Setup
			params.Setup = func(env *testscript.Env) error {
				env.Setenv("FORGE", kind)
				return defaultSetup(env)
			}
			testscript.Run(t, params)
		})
	}
}
