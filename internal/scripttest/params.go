// Package scripttest defines the environment, conditions and commands of the scenarios in testdata.
// testdata/README.md describes them.
package scripttest

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/gittest"
)

var getToolCacheVariables = sync.OnceValue(gittest.ListToolCacheVariables)

// testKey is the key of the testscript.T in a scenario's values.
type testKey struct{}

// Params configures testscript for the scenarios in dir.
func Params(dir string) testscript.Params {
	return testscript.Params{
		Dir:           dir,
		UpdateScripts: os.Getenv("UPDATE") != "",
		Setup:         setUpEnvironment,
		Condition:     evaluateCondition,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"append":     appendLines,
			"clone":      cloneOrigin,
			"commit":     commitAll,
			"exits":      assertExitStatus,
			"forge":      runForgeCommand,
			"git":        runGit,
			"json":       assertJSON,
			"jsonsubset": assertJSONSubset,
			"keygen":     generateKeys,
			"mcp":        runMCPCommand,
			"origin":     createOrigin,
			"save":       saveOutput,
			"scripted":   installScriptedAgent,
			"token":      generateToken,
			"write":      writeLines,
		},
	}
}

func setUpEnvironment(env *testscript.Env) error {
	env.Vars = append(env.Vars, getToolCacheVariables()...)
	env.Vars = append(env.Vars, gittest.CreateHome(filepath.Join(env.WorkDir, ".home"))...)
	env.Values[mcpClientKey{}] = &mcpClient{env: env}
	env.Setenv("NODE_PATH", os.Getenv("NODE_PATH"))
	env.Setenv("RUSTUP_HOME", cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(os.Getenv("HOME"), ".rustup")))
	env.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(env.WorkDir))
	env.Values[testKey{}] = env.T()
	env.Setenv("PLATFORM", runtime.GOOS+"/"+runtime.GOARCH)
	sourceDirectory, err := filepath.Abs(filepath.Join("..", ".."))
	if err != nil {
		return err
	}
	env.Setenv("SOURCE", sourceDirectory)
	return nil
}

// evaluateCondition implements [git:VERSION], which is true for that version or a newer one, [have:TOOL],
// [installed:PATH] and [node:MODULE].
func evaluateCondition(condition string) (bool, error) {
	kind, value, _ := strings.Cut(condition, ":")
	switch kind {
	case "git":
		installedVersion, err := git.DetectVersion(context.Background())
		if err != nil {
			return false, err
		}
		return git.IsVersionAtLeast(installedVersion, value), nil
	case "have":
		_, err := exec.LookPath(value)
		return checkDependency(err)
	case "installed":
		_, err := os.Stat(value)
		return checkDependency(err)
	case "node":
		return checkDependency(exec.Command("node", "-e", "require.resolve(process.argv[1])", value).Run())
	}
	return false, fmt.Errorf("unknown condition %q", condition)
}

// checkDependency reports whether lookupErr is nil. If CI is set it returns lookupErr, so that CI skips no scenario.
func checkDependency(lookupErr error) (bool, error) {
	if lookupErr != nil && os.Getenv("CI") != "" {
		return false, lookupErr
	}
	return lookupErr == nil, nil
}
