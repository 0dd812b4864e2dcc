// Package fix runs formatters and safe lint fixes. The tools run in a snapshot, and only
// the edits of a tool that succeeded are merged into the user's files.
package fix

import (
	"context"
	"maps"
	"os"
	"slices"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/checks/commands"
	"github.com/sentinel-gate/sentinel/checks/lint"
	"github.com/sentinel-gate/sentinel/checks/precommit"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
)

// Options select the files to fix.
type Options struct {
	// Staged selects the staged files, and updates the index too. Otherwise only the working tree changes.
	Staged bool
	// Paths are files or directories, from the repository root. If there are none, the files that differ from Base are selected.
	Paths []string
	Base  git.ID
}

// Report is the result of a run.
type Report struct {
	Files    []File
	Failures []Failure
	// Warnings describe the fixes that were not applied.
	Warnings []string
	// BackupDir holds the previous content of the working files. It is empty if none changed.
	BackupDir string
}

// File is a file that the tools changed.
type File struct {
	Path string
	// Checks are the names of the checks whose tools changed it.
	Checks []string
	// IsStaged and IsWritten are set if the index and the working tree, respectively, received the fix.
	IsStaged, IsWritten bool
	// SkipReason is why one of them did not.
	SkipReason string

	before, after string
}

// Failure is a tool whose edits were discarded.
type Failure struct {
	Name string
	Err  error
}

// Run fixes the files that options select. in describes the staged change and supplies the policy.
func Run(ctx context.Context, in *checks.Input, options Options) (Report, error) {
	tree, files, err := selectFiles(ctx, in, options)
	if err != nil {
		return Report{}, err
	}
	if options.Base != "" { // the driver compares linter configurations with this tree
		change, input := *in.Change, *in
		change.Base, input.Change = options.Base, &change
		in = &input
	}
	report, err := computeFixes(ctx, in, tree, files)
	if err != nil {
		return Report{}, err
	}
	// An interrupt must not stop the writes halfway, or leave them unreported.
	err = report.applyFixes(context.WithoutCancel(ctx), in.Repo, tree, options.Staged)
	return report, err
}

// FixCommittedChange returns the fixed content of the files of a committed change. It writes neither the index nor the working tree.
func FixCommittedChange(ctx context.Context, in *checks.Input) ([]git.FileContent, error) {
	tree, files, err := selectFiles(ctx, in, Options{Staged: true})
	if err != nil {
		return nil, err
	}
	report, err := computeFixes(ctx, in, tree, files)
	if err != nil {
		return nil, err
	}
	var fixed []git.FileContent
	for _, file := range report.Files {
		fixed = append(fixed, git.FileContent{Path: file.Path, Data: []byte(file.after)})
	}
	return fixed, nil
}

// computeFixes runs the linters, the policy's commands and the pre-commit hooks, each on the output of the previous one.
func computeFixes(ctx context.Context, in *checks.Input, tree git.ID, files []git.Entry) (Report, error) {
	var report Report
	edited := map[string]*File{}
	fixedContent := map[string]string{}
	addEdits := func(checkName string, edits []toolchain.Edit, err error) {
		if err != nil {
			report.Failures = append(report.Failures, Failure{checkName, err})
		}
		for _, edit := range edits {
			if edited[edit.Path] == nil {
				edited[edit.Path] = &File{Path: edit.Path, before: edit.Before}
			}
			file := edited[edit.Path]
			file.Checks = slices.Compact(append(file.Checks, checkName))
			file.after = edit.After
			fixedContent[edit.Path] = edit.After
		}
	}
	runTool := func(checkName string, tool lint.Tool) {
		tool.Warn = func(message string) { report.Warnings = append(report.Warnings, message) }
		edits, err := lint.Fix(ctx, in, tool, tree, files, fixedContent)
		addEdits(checkName, edits, err)
	}
	if len(in.Policy.Lint.Stages) > 0 {
		paths := make([]string, len(files))
		for i, file := range files {
			paths[i] = file.Path
		}
		for _, tool := range lint.ListTools(in, paths) {
			runTool(lint.Check.Name, tool)
		}
	}
	for _, command := range in.Policy.Commands {
		if command.Fix != "" {
			runTool(command.Name, commands.NewTool(command))
		}
	}
	edits, err := precommit.Fix(ctx, in, tree, files, fixedContent)
	addEdits(precommit.Name, edits, err)
	if err := context.Cause(ctx); err != nil {
		return Report{}, err
	}
	for _, name := range slices.Sorted(maps.Keys(edited)) {
		if file := edited[name]; file.before != file.after {
			report.Files = append(report.Files, *file)
		}
	}
	return report, nil
}

// selectFiles returns the tree to fix, and its regular files that options select, sorted by path.
func selectFiles(ctx context.Context, in *checks.Input, options Options) (git.ID, []git.Entry, error) {
	tree, diff, err := readChange(ctx, in, options)
	if err != nil {
		return "", nil, err
	}
	selected := map[string]git.Entry{}
	for _, file := range diff {
		if file.Status != git.Deleted && file.Mode.IsRegular() {
			selected[file.Path] = git.Entry{Path: file.Path, Mode: file.Mode, ID: file.ID}
		}
	}
	for _, name := range options.Paths {
		entries, err := in.Repo.Files(tree).ListRecursive(name)
		if err != nil {
			return "", nil, err
		}
		if len(entries) == 0 && name != "." {
			return "", nil, problem.Usagef("%s does not exist, or git ignores it", name)
		}
		for _, entry := range entries {
			// A sparse checkout does not have every file.
			if _, err := os.Lstat(resolveWorkingPath(in.Repo, entry.Path)); err == nil && entry.Mode.IsRegular() {
				selected[entry.Path] = entry
			}
		}
	}
	var files []git.Entry
	for _, name := range slices.Sorted(maps.Keys(selected)) {
		files = append(files, selected[name])
	}
	return tree, files, nil
}

// readChange returns the staged or the working tree and, unless options name paths, its changed files.
func readChange(ctx context.Context, in *checks.Input, options Options) (git.ID, []git.FileDiff, error) {
	if options.Staged {
		tree, err := in.Tree()
		if err != nil {
			return "", nil, err
		}
		diff, err := in.Diff()
		return tree, diff, err
	}
	tree, err := in.Repo.WriteWorkingTree(ctx)
	if err != nil || len(options.Paths) > 0 {
		return tree, nil, err
	}
	diff, err := in.Repo.ListChangedEntries(ctx, options.Base, tree)
	return tree, diff, err
}
