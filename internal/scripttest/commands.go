package scripttest

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sentinel-gate/sentinel/internal/gittest"
)

// checkUsage fails the scenario with synopsis if isInvalid is true.
func checkUsage(ts *testscript.TestScript, isInvalid bool, synopsis string) {
	if isInvalid {
		ts.Fatalf("usage: %s", synopsis)
	}
}

// checkResult fails the scenario unless err is nil, or is not nil for a negated command.
func checkResult(ts *testscript.TestScript, negated bool, err error) {
	if !negated {
		ts.Check(err)
	} else if err == nil {
		ts.Fatalf("unexpected success")
	}
}

// joinWorkPath returns a path under $WORK.
func joinWorkPath(ts *testscript.TestScript, elements ...string) string {
	return filepath.Join(ts.Getenv("WORK"), filepath.Join(elements...))
}

func fileExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func assertExitStatus(ts *testscript.TestScript, negated bool, args []string) {
	checkUsage(ts, negated || len(args) < 2, "exits STATUS PROGRAM [ARG...]")
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exitErr, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exitErr.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, expected %s", status, args[0])
	}
}

func writeLines(ts *testscript.TestScript, negated bool, args []string) {
	checkUsage(ts, negated || len(args) < 2, "write FILE LINE...")
	writeFileLines(ts, args[0], os.O_TRUNC, args[1:]...)
}

func appendLines(ts *testscript.TestScript, negated bool, args []string) {
	checkUsage(ts, negated || len(args) < 2, "append FILE LINE...")
	writeFileLines(ts, args[0], os.O_APPEND, args[1:]...)
}

// writeFileLines creates the file at path with its parent directories. openFlag is os.O_TRUNC or os.O_APPEND.
func writeFileLines(ts *testscript.TestScript, path string, openFlag int, lines ...string) {
	path = ts.MkAbs(path)
	ts.Check(os.MkdirAll(filepath.Dir(path), 0o755))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|openFlag, 0o644)
	ts.Check(err)
	_, err = file.WriteString(strings.Join(lines, "\n") + "\n")
	ts.Check(errors.Join(err, file.Close()))
}

func generateToken(ts *testscript.TestScript, negated bool, args []string) {
	checkUsage(ts, negated || len(args) != 1, "token VARIABLE")
	ts.Setenv(args[0], gittest.GenerateToken())
}

func saveOutput(ts *testscript.TestScript, negated bool, args []string) {
	checkUsage(ts, negated || len(args) == 0 || len(args) > 2, "save VARIABLE [JSON-PATH]")
	value := strings.TrimSpace(ts.ReadFile("stdout"))
	if len(args) == 2 {
		value = readJSONValue(ts, args[1])
	}
	ts.Setenv(args[0], value)
}

// generateKeys writes an SSH key to $WORK/NAME.key for each of names. Unless negated, it adds the key to the seed's allowed_signers.
func generateKeys(ts *testscript.TestScript, negated bool, names []string) {
	checkUsage(ts, len(names) == 0, "[!] keygen NAME...")
	for _, name := range names {
		keyPath := joinWorkPath(ts, name+".key")
		ts.Check(ts.Exec("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", keyPath))
		if !negated {
			signerLine := name + "@example.com " + strings.TrimSpace(ts.ReadFile(keyPath+".pub"))
			writeFileLines(ts, joinWorkPath(ts, "seed", ".sentinel", "allowed_signers"), os.O_APPEND, signerLine)
		}
	}
}
