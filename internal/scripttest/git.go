package scripttest

import (
	"os"

	"github.com/rogpeppe/go-internal/testscript"
)

func runGit(ts *testscript.TestScript, negated bool, args []string) {
	checkResult(ts, negated, ts.Exec("git", args...))
}

func mustRunGit(ts *testscript.TestScript, args ...string) { runGit(ts, false, args) }

func commitAll(ts *testscript.TestScript, negated bool, args []string) {
	checkUsage(ts, len(args) == 0, "commit MESSAGE [OPTION...]")
	mustRunGit(ts, "add", "-A")
	runGit(ts, negated, append([]string{"commit", "-q", "-m"}, args...))
}

func createOrigin(ts *testscript.TestScript, negated bool, initOptions []string) {
	checkUsage(ts, negated, "origin [INIT-OPTION...]")
	seedDirectory := joinWorkPath(ts, "seed")
	originDirectory := joinWorkPath(ts, "origin.git")
	if !fileExists(seedDirectory) {
		writeFileLines(ts, joinWorkPath(ts, "seed", "README.md"), os.O_TRUNC, "# Project")
	}
	mustRunGit(ts, append([]string{"init", "-q", seedDirectory}, initOptions...)...)
	mustRunGit(ts, "-C", seedDirectory, "add", "-A")
	mustRunGit(ts, "-C", seedDirectory, "commit", "-q", "-m", "Start")
	mustRunGit(ts, "clone", "-q", "--bare", seedDirectory, originDirectory)
	mustRunGit(ts, "-C", originDirectory, "remote", "remove", "origin")
}

func cloneOrigin(ts *testscript.TestScript, negated bool, args []string) {
	checkUsage(ts, negated || len(args) == 0, "clone NAME [CLONE-OPTION...]")
	name := args[0]
	cloneDirectory := joinWorkPath(ts, name)
	cloneArgs := []string{
		"clone", "-q", "-c", "user.name=" + name, "-c", "user.email=" + name + "@example.com",
		"file://" + joinWorkPath(ts, "origin.git"), cloneDirectory,
	}
	mustRunGit(ts, append(cloneArgs, args[1:]...)...)
	if keyPath := joinWorkPath(ts, name+".key"); fileExists(keyPath) {
		mustRunGit(ts, "-C", cloneDirectory, "config", "gpg.format", "ssh")
		mustRunGit(ts, "-C", cloneDirectory, "config", "user.signingkey", keyPath)
	}
	ts.Check(ts.Chdir(cloneDirectory))
}
