// Package settings adds Sentinel to the project settings of coding agents, and removes it from them.
package settings

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/policies"
)

const (
	maxFileBytes = 8 << 20
	maxBackups   = 100 // a manual edit of an installed file orphans its backup
)

// fileEditor edits one file format. text has no byte order mark, and is empty for a missing file.
type fileEditor interface {
	addEntries(text string) (string, error)
	removeEntries(text string) (string, error)
}

type settingsFile struct {
	path string
	fileEditor
}

// fileState is the content of a file. Backups store it as JSON.
type fileState struct {
	Text   string
	Exists bool
}

// Edit is a change to one file.
type Edit struct {
	Path          string // relative to the working tree
	target        string // the absolute path, with symlinks resolved
	before, after fileState
}

// Verb returns "created", "removed" or "updated".
func (e Edit) Verb() string {
	switch {
	case !e.before.Exists:
		return "created"
	case !e.after.Exists:
		return "removed"
	}
	return "updated"
}

// SelectAgents returns the agents in names, or all agents if names is empty.
func SelectAgents(names []string) ([]Agent, error) {
	agents := ListAgents()
	var validNames []string
	for _, a := range agents {
		validNames = append(validNames, a.Name)
	}
	for _, name := range names {
		if !slices.Contains(validNames, name) {
			return nil, problem.Usagef("there is no agent %q; the nearest is %q", name, policies.FindNearestWord(name, validNames)).
				WithNextStep("choose among: " + strings.Join(validNames, ", "))
		}
	}
	return slices.DeleteFunc(agents, func(a Agent) bool { return len(names) > 0 && !slices.Contains(names, a.Name) }), nil
}

// Install adds Sentinel to the settings of agents. If any file cannot be read or parsed, none is written.
func Install(repo *git.Repo, agents []Agent) ([]Edit, error) {
	var backups []Edit
	edits, err := planEdits(repo, listFiles(agents), func(f settingsFile, before fileState) (fileState, error) {
		after, err := applyEditor(before, f.addEntries)
		if err != nil || after == before {
			return before, err
		}
		// removeEntries cannot distinguish a pre-existing empty section or file from one that addEntries created,
		// so the file is backed up if removal would not restore it.
		roundTripped, err := applyEditor(after, f.removeEntries)
		if err != nil {
			return before, err
		}
		uninstalled, _ := applyEditor(before, f.removeEntries) // addEntries has parsed the same text
		if roundTripped != before && (uninstalled == before || !strings.Contains(before.Text, "sentinel")) {
			backups = append(backups, Edit{Path: f.path, before: before, after: after})
		}
		return after, nil
	})
	if err != nil {
		return nil, err
	}
	for _, e := range edits {
		_ = os.Remove(resolveBackupPath(repo, e.Path, e.after)) // stale if the user reverted an installation manually
	}
	for _, e := range backups {
		data, _ := json.Marshal(e.before) // a string and a bool always encode
		if err := cache.WriteFile(resolveBackupPath(repo, e.Path, e.after), data); err != nil {
			return nil, err
		}
		cache.PruneOldEntries(filepath.Dir(resolveBackupPath(repo, e.Path, e.after)), "", maxBackups)
	}
	if err := applyEdits(repo, edits); err != nil {
		return nil, err
	}
	return edits, nil
}

// Uninstall reverts Install for agents. It retains a shared file while another installed agent uses it.
func Uninstall(repo *git.Repo, agents []Agent) ([]Edit, error) {
	retainedFiles := listFiles(slices.DeleteFunc(ListAgents(), func(a Agent) bool {
		hooks, _ := os.ReadFile(filepath.Join(repo.WorkTree, a.files[0].path)) // a missing file means that the agent is not installed
		return !strings.Contains(string(hooks), hookCommand+a.Name) ||
			slices.ContainsFunc(agents, func(other Agent) bool { return a.Name == other.Name })
	}))
	removedFiles := slices.DeleteFunc(listFiles(agents), func(f settingsFile) bool { return slices.ContainsFunc(retainedFiles, f.hasSamePath) })
	edits, err := planEdits(repo, removedFiles, func(f settingsFile, before fileState) (fileState, error) {
		var original fileState
		if data, err := os.ReadFile(resolveBackupPath(repo, f.path, before)); err == nil && json.Unmarshal(data, &original) == nil {
			return original, nil
		}
		return applyEditor(before, f.removeEntries)
	})
	if err != nil {
		return nil, err
	}
	if err := applyEdits(repo, edits); err != nil {
		return nil, err
	}
	for _, e := range edits {
		removeWithParents(resolveBackupPath(repo, e.Path, e.before), repo.CommonDir)
	}
	return edits, nil
}

// resolveBackupPath returns the location of the backup of path. It depends on installed, so a later edit invalidates the backup.
func resolveBackupPath(repo *git.Repo, path string, installed fileState) string {
	return filepath.Join(repo.StateDir(), "agents", fmt.Sprintf("%x", sha256.Sum256([]byte(path+"\x00"+installed.Text))))
}

func (f settingsFile) hasSamePath(other settingsFile) bool { return f.path == other.path }

func listFiles(agents []Agent) []settingsFile {
	var files []settingsFile
	for _, a := range agents {
		for _, f := range a.files {
			if !slices.ContainsFunc(files, f.hasSamePath) {
				files = append(files, f)
			}
		}
	}
	return files
}

func applyEditor(before fileState, edit func(string) (string, error)) (fileState, error) {
	text, hasBOM := strings.CutPrefix(before.Text, "\ufeff")
	after, err := edit(text)
	switch {
	case err != nil || after == text:
		return before, err
	case after == "":
		return fileState{}, nil
	case hasBOM:
		after = "\ufeff" + after
	}
	return fileState{after, true}, nil
}

// planEdits applies transform to each of files in memory, and returns the edits of those that change.
func planEdits(repo *git.Repo, files []settingsFile, transform func(settingsFile, fileState) (fileState, error)) ([]Edit, error) {
	if repo.WorkTree == "" {
		return nil, problem.Usagef("agents' settings belong in a working tree").WithNextStep("cd into a clone")
	}
	var edits []Edit
	for _, f := range files {
		edit, err := planEdit(repo.WorkTree, f, transform)
		if err != nil {
			return nil, problem.Usagef("cannot edit %s, so nothing was changed: %w", f.path, err).
				WithNextStep("fix that file, or name only the other agents")
		}
		if edit.after != edit.before {
			edits = append(edits, edit)
		}
	}
	return edits, nil
}

func planEdit(workTree string, f settingsFile, transform func(settingsFile, fileState) (fileState, error)) (Edit, error) {
	target := resolveSymlinks(filepath.Join(workTree, f.path))
	before, err := readFileState(target)
	if err != nil {
		return Edit{}, err
	}
	after, err := transform(f, before)
	if err != nil {
		return Edit{}, err
	}
	relativePath, _ := filepath.Rel(workTree, target) // an error yields "", which is not local
	if after != before && !filepath.IsLocal(relativePath) {
		return Edit{}, errors.New("a link leads out of the repository")
	}
	return Edit{Path: f.path, target: target, before: before, after: after}, nil
}

// resolveSymlinks resolves the symlinks in the longest prefix of path that exists.
func resolveSymlinks(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil || filepath.Dir(path) == path {
		return cmp.Or(target, path)
	}
	return filepath.Join(resolveSymlinks(filepath.Dir(path)), filepath.Base(path))
}

func readFileState(path string) (fileState, error) {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fileState{}, nil
	case err != nil:
		return fileState{}, err
	case !info.Mode().IsRegular():
		return fileState{}, errors.New("it is not a regular file")
	case info.Size() > maxFileBytes:
		return fileState{}, fmt.Errorf("it is larger than %d MiB", maxFileBytes>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return fileState{}, err
	}
	return fileState{string(data), true}, nil
}

func applyEdits(repo *git.Repo, edits []Edit) error {
	for _, e := range edits {
		if e.after.Exists {
			if err := writeFileAtomically(e.target, e.after.Text); err != nil {
				return err
			}
			continue
		}
		if err := os.Remove(e.target); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		removeWithParents(filepath.Dir(e.target), repo.WorkTree)
	}
	return nil
}

// writeFileAtomically replaces path by a rename, since a running agent may read it. It preserves the file mode.
func writeFileAtomically(path, text string) error {
	mode := fs.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	tempPath := path + ".sentinel-draft" // a fixed name, so that the next run removes a leftover file
	_ = os.Remove(tempPath)
	f, err := os.OpenFile(tempPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	if err := errors.Join(err, f.Chmod(mode), f.Sync(), f.Close()); err != nil {
		_ = os.Remove(tempPath)
		return err
	}
	return os.Rename(tempPath, path)
}

// removeWithParents removes path, and then each empty parent directory below rootDir.
func removeWithParents(path, rootDir string) {
	for len(path) > len(rootDir) && os.Remove(path) == nil {
		path = filepath.Dir(path)
	}
}
