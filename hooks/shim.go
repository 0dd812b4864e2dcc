package hooks

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/proc"
)

// runOrder is when Sentinel runs relative to another tool's hook for the same event.
// A shim stores it in the variable $turn, which isInstalledAt reads back.
type runOrder string

const (
	runFirst    runOrder = "first" // a refused push then uploads nothing; both hooks receive git's stdin
	runLast     runOrder = "last"  // Sentinel then checks what the other hook restaged or rewrote
	forwardOnly runOrder = "never" // Sentinel does not run
)

// shim is a hook script that Sentinel installs.
type shim struct {
	event string
	order runOrder
}

var (
	clientShims = []shim{{"pre-commit", runLast}, {"pre-merge-commit", runLast}, {"commit-msg", runLast}, {"pre-push", runFirst}}
	serverShims = []shim{{"pre-receive", runFirst}}
)

// shimMarker is the second line of every script that Sentinel writes. It identifies installed shims, so it must not change.
const shimMarker = "# Written by sentinel install-hook. Remove it with: sentinel uninstall-hook"

// shimTrailer is the last line of a shim. It delimits appended lines in installed shims, so it must not change.
const shimTrailer = "# Lines added below are moved to the kept hook, and run from there.\n"

var (
	//go:embed sh/common.sh
	commonScript string
	//go:embed sh/shim.sh
	shimScript string
	//go:embed sh/guard.sh
	guardScript string
)

func (s shim) renderScript(binary string) string {
	return fmt.Sprintf("#!/bin/sh\n%s\n# A hook that was here before still runs, from the directory ../hooks%s.\n"+
		"sentinel=%s\nevent=%s\nturn=%s\n\n%s\n%s%s",
		shimMarker, backupSuffix, quoteAlways(binary), s.event, s.order, commonScript, shimScript, shimTrailer)
}

// renderGuardScript returns the script that the config hooks source after setting $event and $common.
func renderGuardScript(binary string) string {
	return fmt.Sprintf("#!/bin/sh\n%s\nsentinel=%s\nmarker=%s\n: \"${event:?}\" \"${common:?}\"\n\n%s\n%s",
		shimMarker, quoteAlways(binary), quoteAlways(shimMarker), commonScript, guardScript)
}

// quoteAlways single-quotes s even if it has no special character, because readRecordedBinary expects the quotes.
func quoteAlways(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// readScriptPrefix returns the first 16 KiB of the file at path, or "" if it is not a readable regular file.
func readScriptPrefix(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = f.Close() }()
	prefix, _ := io.ReadAll(io.LimitReader(f, 16<<10))
	return string(prefix)
}

func isShim(path string) bool {
	return strings.HasPrefix(readScriptPrefix(path), "#!/bin/sh\n"+shimMarker+"\n")
}

// isInstalledAt reports whether the file at path is a shim with the event and order of s.
func (s shim) isInstalledAt(path string) bool {
	return isShim(path) && strings.Contains(readScriptPrefix(path), fmt.Sprintf("\nevent=%s\nturn=%s\n", s.event, s.order))
}

// readRecordedBinary returns the path of the binary that the shim or guard script at path runs.
func readRecordedBinary(path string) string {
	_, remainder, _ := strings.Cut(readScriptPrefix(path), "\nsentinel='")
	quoted, _, _ := strings.Cut(remainder, "'\n")
	return strings.ReplaceAll(quoted, `'\''`, "'")
}

// findCurrentBinary returns the path of this executable for a shim to run. It prefers a symlink on PATH
// to its target, which a package manager replaces at each upgrade.
func findCurrentBinary() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	if onPath := proc.FindExecutable("sentinel"); filepath.IsAbs(onPath) && isSameFile(onPath, path) {
		path = onPath
	}
	return filepath.ToSlash(path), nil
}

func isSameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func pathExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// replaceFile writes path atomically, since git may be running the old file. It applies mode regardless
// of the umask, so that every user of a shared repository can read the file.
func replaceFile(path, content string, mode os.FileMode) error {
	tempPath, err := writeTempFile(filepath.Dir(path), content, mode)
	if err != nil {
		return err
	}
	return os.Rename(tempPath, path)
}

const tempFileName = ".sentinel-draft" // the install lock prevents concurrent use

func writeTempFile(dir, content string, mode os.FileMode) (string, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	tempPath := filepath.Join(dir, tempFileName)
	if err := errors.Join(os.WriteFile(tempPath, []byte(content), mode), os.Chmod(tempPath, mode)); err != nil {
		_ = os.Remove(tempPath)
		return "", err
	}
	return tempPath, nil
}

func removeFile(path string) error {
	if err := os.Remove(path); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}
