package precommit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
)

// maxFixRunCount bounds the runs of one configuration. Under fail_fast each run stops at the first hook that modifies a file.
const maxFixRunCount = 10

// Fix returns the edits that the pre-commit hooks make to the tracked files of tree when they are given files.
// fixedContent maps paths to their content after earlier fixes. The target's configuration runs last.
func Fix(ctx context.Context, in *checks.Input, tree git.ID, files []git.Entry, fixedContent map[string]string) ([]toolchain.Edit, error) {
	if len(in.Policy.PreCommit.Stages) == 0 || len(files) == 0 {
		return nil, nil
	}
	configs, err := listConfigs(in, commitHookType)
	if err != nil || len(configs) == 0 {
		return nil, err
	}
	r := newRunner(in)
	defer r.close()
	run := invocation{hookType: commitHookType, tree: tree, overlay: map[string]string{}}
	maps.Copy(run.overlay, fixedContent)
	for _, file := range files {
		run.files = append(run.files, file.Path)
	}
	var edits []toolchain.Edit
	for _, config := range configs {
		run.config, run.hooks = config, config.SelectHooks(commitHookType, in.Policy, in.IsBootstrap)
		r.removeUnavailableHooks(&run)
		if len(run.hooks) == 0 {
			continue
		}
		configEdits, err := r.fixFiles(ctx, run)
		if errors.Is(err, errNotInstalled) && !in.Policy.PreCommit.Required { // the check reports these hooks as unchecked
			continue
		}
		if err != nil {
			return nil, err
		}
		for _, edit := range configEdits {
			run.overlay[edit.Path] = edit.After
		}
		edits = append(edits, configEdits...)
	}
	return edits, nil
}

// fixFiles repeats run until no hook modifies a file. A hook that fails without a modification is left to the check.
func (r *runner) fixFiles(ctx context.Context, run invocation) ([]toolchain.Edit, error) {
	if r.program == "" {
		return nil, newMissingRunnerError()
	}
	r.in.Progress("running the pre-commit hooks")
	if err := r.checkout(ctx, run); err != nil {
		return nil, err
	}
	prelude, err := r.prepareRepository(run.hookType)
	if err != nil {
		return nil, err
	}
	// On a detached HEAD no-commit-to-branch passes, so it cannot stop the later hooks under fail_fast.
	prelude += "git update-ref --no-deref HEAD HEAD; "
	for range maxFixRunCount {
		failures, err := r.execute(ctx, run, prelude)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(failures, func(failure hookFailure) bool { return failure.hasModifiedFiles }) {
			return r.collectEdits(ctx, run)
		}
	}
	return nil, fmt.Errorf("the hooks still modify files after %d runs", maxFixRunCount)
}

// collectEdits returns the tracked regular files whose content in the snapshot differs from that before run.
func (r *runner) collectEdits(ctx context.Context, run invocation) ([]toolchain.Edit, error) {
	fixedTree, err := r.snap.WriteTree(ctx)
	if err != nil {
		return nil, err
	}
	diff, err := r.in.Repo.ListChangedEntries(ctx, run.tree, fixedTree)
	if err != nil {
		return nil, err
	}
	paths := slices.Collect(maps.Keys(run.overlay))
	for _, file := range diff {
		if file.Mode.IsRegular() && file.OldMode.IsRegular() {
			paths = append(paths, file.Path)
		}
	}
	slices.Sort(paths)
	var edits []toolchain.Edit
	for _, name := range slices.Compact(paths) {
		before, hasOverlay := run.overlay[name]
		if !hasOverlay {
			before, err = r.readBlob(run.tree, name)
			if err != nil {
				return nil, err
			}
		}
		after, err := r.readBlob(fixedTree, name)
		if err != nil {
			return nil, err
		}
		if strings.TrimSpace(after) == "" && strings.TrimSpace(strings.TrimPrefix(before, "\ufeff")) != "" {
			return nil, fmt.Errorf("a hook emptied %s", name)
		}
		if after != before {
			edits = append(edits, toolchain.Edit{Path: name, Before: before, After: after})
		}
	}
	return edits, nil
}

func (r *runner) readBlob(tree git.ID, name string) (string, error) {
	object, err := r.in.Repo.Read(string(tree) + ":" + name)
	if err != nil {
		return "", err
	}
	return string(object.Data), nil
}
