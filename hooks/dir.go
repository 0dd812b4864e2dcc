package hooks

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/sentinel-gate/sentinel/internal/problem"
)

const (
	backupSuffix = ".kept"
	// legacySuffix marks a hook that the pre-commit framework renamed and still runs.
	legacySuffix = ".legacy"
)

// hookDir is a directory named "hooks" that contains shims. A hook that a shim replaces moves to the sibling backup
// directory hooks.kept. It has the same name, depth and (through symlinks) siblings there, so a script that uses $0 still works.
type hookDir string

func (d hookDir) path(name string) string       { return filepath.Join(string(d), name) }
func (d hookDir) backupPath(name string) string { return filepath.Join(string(d)+backupSuffix, name) }

func listFileNames(dir string) []string {
	entries, _ := os.ReadDir(dir) // a missing directory has no entries
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// installShim writes the shim s, which runs binary, and moves any existing hook for its event to the backup directory.
func (d hookDir) installShim(s shim, binary string) error {
	if err := d.migrateAppendedLines(s.event, s.event); err != nil {
		return err
	}
	// Write the shim before moving the existing hook, so that a full disk leaves that hook installed.
	tempPath, err := writeTempFile(string(d), s.renderScript(binary), 0o755)
	if err != nil {
		return err
	}
	if path := d.path(s.event); pathExists(path) && !isShim(path) {
		if err := d.restoreHook(s.event); err != nil {
			return err
		}
		if err := os.MkdirAll(d.backupPath(""), 0o777); err != nil {
			return err
		}
		// Installing the pre-commit framework again would overwrite the legacy hook.
		if legacy := s.event + legacySuffix; pathExists(d.path(legacy)) && detectHookManager(path) == preCommitFramework {
			if err := os.Rename(d.path(legacy), d.backupPath(legacy)); err != nil {
				return err
			}
		}
		if err := os.Rename(path, d.backupPath(s.event)); err != nil {
			return err
		}
	}
	return os.Rename(tempPath, d.path(s.event))
}

// restoreHook removes the shim for event and its copies. It moves the backed-up hook to the shim's path or,
// if another tool has renamed the shim, to that new path.
func (d hookDir) restoreHook(event string) error {
	path, backup := d.path(event), d.backupPath(event)
	destination := path
	for _, name := range listFileNames(string(d)) { // sorted, so the shim comes before its copies
		if (name == event || strings.HasPrefix(name, event+".")) && isShim(d.path(name)) {
			if err := d.migrateAppendedLines(event, name); err != nil {
				return err
			}
			if err := os.Remove(d.path(name)); err != nil {
				return err
			}
			if pathExists(path) {
				destination = d.path(name)
			}
		}
	}
	if manager := detectHookManager(backup); manager != "" && manager == detectHookManager(path) && !d.isSiblingLink(event) {
		if err := os.Remove(backup); err != nil { // the hook manager has regenerated the hook
			return err
		}
	}
	return errors.Join(d.restoreBackup(event, destination), d.restoreBackup(event+legacySuffix, path+legacySuffix))
}

// migrateAppendedLines copies the lines after shimTrailer in the shim file name to the backed-up hook for event,
// which is the file that they would have been appended to without Sentinel.
func (d hookDir) migrateAppendedLines(event, name string) error {
	if !isShim(d.path(name)) {
		return nil
	}
	script, err := os.ReadFile(d.path(name))
	if err != nil {
		return err
	}
	_, appendedLines, _ := strings.Cut(string(script), shimTrailer)
	if strings.TrimSpace(appendedLines) == "" {
		return nil
	}
	backup := d.backupPath(event)
	info, err := os.Lstat(backup)
	if err != nil {
		return replaceFile(backup, "#!/bin/sh\n"+appendedLines, 0o755)
	}
	if !info.Mode().IsRegular() { // a link's target may be tracked
		return problem.Blockedf("lines were added to the end of %s, and %s is not a plain file to move them to", d.path(name), backup).
			WithNextStep("move those lines to your own hook, then run this command again")
	}
	backupContent, err := os.ReadFile(backup)
	if err != nil {
		return err
	}
	if strings.HasSuffix(string(backupContent), appendedLines) { // an interrupted run already copied the lines
		return nil
	}
	return replaceFile(backup, string(backupContent)+appendedLines, info.Mode().Perm())
}

// restoreBackup moves the file name from the backup directory to destination. If destination exists, it adds a numbered suffix.
func (d hookDir) restoreBackup(name, destination string) error {
	if d.isSiblingLink(name) || !pathExists(d.backupPath(name)) {
		return removeFile(d.backupPath(name))
	}
	freePath := destination
	for n := 1; pathExists(freePath); n++ {
		freePath = fmt.Sprintf("%s.replaced-%d", destination, n)
	}
	if err := os.MkdirAll(string(d), 0o777); err != nil {
		return err
	}
	return os.Rename(d.backupPath(name), freePath)
}

// removeShims removes every shim and restores every backup.
func (d hookDir) removeShims() error {
	if d.isSymlink() {
		return nil
	}
	if err := removeFile(d.path(tempFileName)); err != nil {
		return err
	}
	for _, event := range listAllEvents() {
		if err := d.restoreHook(event); err != nil {
			return err
		}
	}
	for _, name := range listFileNames(d.backupPath("")) {
		if err := d.restoreBackup(name, d.path(name)); err != nil {
			return err
		}
	}
	return removeFile(d.backupPath(""))
}

// linkSiblings symlinks the other files of d into the backup directory, so that backed-up hooks find them by relative paths.
func (d hookDir) linkSiblings() error {
	if !pathExists(d.backupPath("")) {
		return nil
	}
	for _, name := range listFileNames(d.backupPath("")) {
		if d.isSiblingLink(name) {
			if err := os.Remove(d.backupPath(name)); err != nil {
				return err
			}
		}
	}
	for _, name := range listFileNames(string(d)) {
		if pathExists(d.backupPath(name)) || isShim(d.path(name)) || strings.HasSuffix(name, ".sample") {
			continue
		}
		if err := os.Symlink(formatSiblingLink(name), d.backupPath(name)); err != nil && runtime.GOOS != "windows" {
			return err
		}
	}
	// A shim reruns install-hook when d is newer than the backup directory.
	info, err := os.Stat(string(d))
	if err != nil {
		return err
	}
	return os.Chtimes(d.backupPath(""), time.Time{}, info.ModTime())
}

func formatSiblingLink(name string) string { return filepath.Join("..", "hooks", name) }

// isSiblingLink reports whether name in the backup directory is a symlink that linkSiblings created.
func (d hookDir) isSiblingLink(name string) bool {
	target, _ := os.Readlink(d.backupPath(name))
	return target == formatSiblingLink(name)
}

// isSymlink reports whether d exists and is not a real directory. A symlink's target may be tracked or shared.
func (d hookDir) isSymlink() bool {
	info, err := os.Lstat(string(d))
	return err == nil && !info.IsDir()
}

// canInstallShims reports whether shims can be written to d without affecting other hooks or repositories.
func (d hookDir) canInstallShims(shims []shim) bool {
	if d.isSymlink() {
		return false
	}
	isShimEvent := func(name string) bool {
		return slices.ContainsFunc(shims, func(s shim) bool { return s.event == name })
	}
	for _, name := range listFileNames(string(d)) {
		if isShimEvent(name) {
			if runtime.GOOS == "windows" && !isShim(d.path(name)) {
				return false // creating symlinks requires privileges on Windows
			}
		} else if target, err := os.Readlink(d.path(name)); err == nil {
			if !filepath.IsAbs(target) {
				target = d.path(target)
			}
			if isShimEvent(filepath.Base(target)) && isSameFile(filepath.Dir(target), string(d)) {
				return false // another hook would become a link to a shim
			}
		}
	}
	return true
}

const preCommitFramework = "pre-commit"

// detectHookManager returns the name of the tool that generated the hook at path, or "".
func detectHookManager(path string) string {
	switch script := readScriptPrefix(path); {
	case strings.Contains(script, "# File generated by pre") && strings.Contains(script, "hook-impl"):
		return preCommitFramework
	case strings.Contains(script, "call_lefthook()"):
		return "lefthook"
	}
	return ""
}
