package toolchain

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
	"github.com/sentinel-gate/sentinel/policies/tools"
)

// CommandLinter is the Linter for a shell command. A unit is one invocation: its ID is the
// working directory, and its files are the arguments.
type CommandLinter struct {
	env     LintEnvironment
	command policies.Command
	configs map[string]*Config // by directory
	// snapshotName is unique to the command, so that its writes reach no other check.
	snapshotName string
	// definition is nil for a command of the policy.
	definition *Spec
	// options say how the command's output is interpreted.
	options tools.Lint
	// ruleSpecs are the linters whose configuration comes from env.ConfigSource, not from the revision.
	ruleSpecs []*Spec
	// isIdentified is set once ruleSpecs and options are.
	isIdentified bool
	invocations  map[invocationKey]*invocation
	// FindExternalPaths, if set, returns the ignored paths that the tool needs in dir, and a hash of their content.
	FindExternalPaths func(ctx context.Context, dir string) (paths []string, hash string, err error)
}

type invocationKey struct {
	revision *Revision
	dir      string
}

// invocation is a script and the snapshot content that it needs.
type invocation struct {
	script   Script
	checkout Checkout
	// lockContent, if not nil, is written to lockPath in the snapshot.
	lockPath    string
	lockContent []byte
	// inputHash covers the tools, the arguments and the checkout.
	inputHash string
}

// NewCommandLinter returns the Linter for a command of the policy.
func NewCommandLinter(env LintEnvironment, command policies.Command) *CommandLinter {
	linter := &CommandLinter{
		env: env, command: command, snapshotName: "command " + command.Name,
		configs: map[string]*Config{}, invocations: map[invocationKey]*invocation{},
	}
	if command.HasReportFormat() {
		linter.command.Run, linter.options.WarningsBlock = capDeniedWarnings(command.Run)
	}
	return linter
}

// IsAffectedBy implements Linter.
func (l *CommandLinter) IsAffectedBy(file git.FileDiff) bool {
	return l.command.MatchesFile(file.Path) || l.command.MatchesFile(file.OldPath)
}

// FormatUnits implements Linter.
func (l *CommandLinter) FormatUnits(units []Unit) string {
	fileCount := 0
	for _, unit := range units {
		fileCount += len(unit.Files)
	}
	return text.FormatCount(fileCount, "file")
}

// ListUnits implements Linter. A command without a report format has no findings to compare or
// to scope, so it has no base run and receives only the changed files.
func (l *CommandLinter) ListUnits(_ context.Context, selection Selection) ([]Unit, error) {
	if !l.command.HasReportFormat() {
		if selection.IsBase {
			return nil, nil
		}
		selection.Mode = SelectFiles
	}
	files, err := selection.ListRegularFiles()
	if err != nil {
		return nil, err
	}
	unit := Unit{ID: path.Clean(l.command.Dir)}
	for _, file := range files {
		if !l.command.MatchesFile(file.Path) {
			continue
		}
		config, err := l.FindConfig(path.Dir(file.Path))
		if err != nil {
			return nil, err
		}
		if !config.replacesFile(file) {
			unit.Files = append(unit.Files, file.Path)
		}
	}
	return l.filterRunnable(selection, []Unit{unit})
}

// filterRunnable drops each unit without files, unless the script takes no arguments and its
// directory exists: a deletion can break the files that remain.
func (l *CommandLinter) filterRunnable(selection Selection, units []Unit) ([]Unit, error) {
	var runnable []Unit
	for _, unit := range units {
		if len(unit.Files) == 0 {
			script, err := l.newScript(l.command.Run, unit.ID)
			if err != nil {
				return nil, err
			}
			if script.TakesArgs {
				continue
			}
			exists, err := hasDirectory(selection, unit.ID)
			if err != nil {
				return nil, err
			}
			if !exists {
				continue
			}
		}
		runnable = append(runnable, unit)
	}
	return runnable, nil
}

func hasDirectory(selection Selection, dir string) (bool, error) {
	if selection.IsBase || dir == "." {
		entry, err := selection.Revision.FindEntry(dir)
		return entry.ID != "", err
	}
	entries, err := selection.Revision.ListRecursive(dir) // Entry is not exact for a directory of staged content
	return len(entries) > 0, err
}

func (l *CommandLinter) newScript(line policies.Script, dir string) (Script, error) {
	command := l.command
	command.Run, command.Dir = line, dir
	script, err := NewScript(l.env.Policy, command)
	if err != nil {
		return Script{}, err
	}
	if l.definition != nil {
		script.TimeoutKey = "lint.timeout"
		script.InstallCommand = l.definition.Install
		script.CacheDirectories = l.options.CacheDirectories
	}
	return script, nil
}

// planInvocation chooses between a partial and a full snapshot for unit, and hashes its inputs.
func (l *CommandLinter) planInvocation(ctx context.Context, revision *Revision, unit Unit) (*invocation, error) {
	key := invocationKey{revision, unit.ID}
	if planned, ok := l.invocations[key]; ok {
		return planned, nil
	}
	script, err := l.newScript(l.command.Run, unit.ID)
	if err != nil {
		return nil, err
	}
	checkout := Checkout{SnapshotName: l.snapshotName, Revision: revision, Units: []Unit{unit}, SeparatesModTimes: l.options.TruncatesModTimes}
	checkout.PartialFiles, checkout.IsPartial, err = script.selectPartialFiles(l.env.Repo, revision.Files, unit.Files)
	if err != nil {
		return nil, err
	}
	if checkout.IsPartial && len(l.ruleSpecs) > 0 {
		_, checkout.IsPartial, err = script.selectPartialFiles(l.env.Repo, l.env.ConfigSource, unit.Files)
		if err != nil {
			return nil, err
		}
	}
	content := fmt.Sprintf("%q", checkout.PartialFiles)
	if !checkout.IsPartial {
		tree, err := revision.ResolveTree()
		if err != nil {
			return nil, err
		}
		content = string(tree)
	}
	parts := slices.Concat(script.ComputeFingerprint(l.env.Repo), script.FormatArguments(unit.Files), []string{content})
	planned := &invocation{script: script, checkout: checkout}
	projectParts, err := l.planProjectInputs(ctx, planned, unit)
	if err != nil {
		return nil, err
	}
	planned.inputHash = string(cache.NewKey(append(parts, projectParts...)...))
	l.invocations[key] = planned
	return planned, nil
}

// planProjectInputs adds to planned the inputs that a definition needs beside the tree, and returns cache key parts for them.
func (l *CommandLinter) planProjectInputs(ctx context.Context, planned *invocation, unit Unit) ([]string, error) {
	var parts []string
	if l.options.IsFormatter() { // the report is reduced to unit.Files
		parts = append(parts, unit.Files...)
	}
	if l.options.Project == tools.CargoProject {
		planned.lockPath, planned.lockContent = readUntrackedLockFile(l.env.Repo, planned.checkout.Revision, unit.ID)
		parts = append(append(parts, stampRustToolchains()...), string(planned.lockContent))
	}
	if l.FindExternalPaths == nil {
		return parts, nil
	}
	paths, hash, err := l.FindExternalPaths(ctx, unit.ID)
	if err != nil {
		return nil, err
	}
	planned.checkout.ExternalPaths = paths
	return append(parts, hash), nil
}

// HashInputs implements Linter. The first hash is for a run that rewrote no file at all. The second is
// for a run that rewrote files outside unit.Files, which would be findings for another list of files.
func (l *CommandLinter) HashInputs(ctx context.Context, revision *Revision, unit Unit) ([]string, error) {
	if l.command.Cache != nil && !*l.command.Cache {
		return nil, nil
	}
	planned, err := l.planInvocation(ctx, revision, unit)
	if err != nil {
		return nil, err
	}
	return []string{planned.inputHash, planned.inputHash + strings.Join(unit.Files, "\x00")}, nil
}

// Lint implements Linter.
func (l *CommandLinter) Lint(ctx context.Context, request LintRequest) ([]LintReport, error) {
	var reports []LintReport
	for _, unit := range request.Units {
		report, err := l.lintUnit(ctx, request, unit)
		if err != nil {
			return nil, err
		}
		reports = append(reports, report)
	}
	return reports, nil
}

func (l *CommandLinter) lintUnit(ctx context.Context, request LintRequest, unit Unit) (LintReport, error) {
	planned, err := l.planInvocation(ctx, request.Revision, unit)
	if err != nil {
		return LintReport{}, err
	}
	snap, err := l.prepareSnapshot(ctx, request, planned)
	if err != nil {
		return LintReport{}, err
	}
	detector := newRewriteDetector(snap, unit.Files)
	outputs, err := l.runScript(ctx, snap, planned.script, planned.script.FormatArguments(unit.Files), "")
	if err != nil {
		return LintReport{}, err
	}
	report, err := l.parseOutputs(snap, request.Revision, unit, outputs, detector.listRewrittenFiles())
	if err := l.detectUnusableRules(snap, unit, outputs, err); err != nil {
		return LintReport{}, err
	}
	hashes, err := l.HashInputs(ctx, request.Revision, unit)
	if err != nil {
		return LintReport{}, err
	}
	if len(hashes) > 0 {
		report.InputHash = hashes[0]
		if !planned.script.TakesArgs && detector.hasRewrittenOtherFiles(request.Revision, planned.script.command) {
			report.InputHash = hashes[1]
		}
	}
	return report, nil
}

func (l *CommandLinter) prepareSnapshot(ctx context.Context, request LintRequest, planned *invocation) (*snapshot.Snapshot, error) {
	snap, err := request.Checkout(ctx, planned.checkout)
	if err != nil {
		return nil, err
	}
	if planned.lockContent != nil {
		if err := snap.WriteFile(planned.lockPath, planned.lockContent); err != nil {
			return nil, err
		}
	}
	if planned.checkout.IsPartial {
		if err := os.MkdirAll(snap.Path(planned.script.command.Dir), 0o700); err != nil {
			return nil, err
		}
	}
	return snap, nil
}

// runScript is Script.Run, with a missing program reported as a RunError: the change may be what adds it.
func (l *CommandLinter) runScript(ctx context.Context, snap *snapshot.Snapshot, script Script, args []string, stdin string) ([]Output, error) {
	outputs, err := script.Run(ctx, snap, args, stdin)
	if errors.Is(err, ErrMissingTool) {
		return nil, &RunError{Err: err}
	}
	if err != nil {
		return nil, err
	}
	for _, output := range outputs {
		if output.ExitStatus != 0 && matchesPattern(l.options.Missing, output.Stderr) {
			return nil, &RunError{Err: newMissingToolError(l.env.Repo, l.definition, script.command.Dir)}
		}
	}
	return outputs, nil
}

// Fix implements Linter.
func (l *CommandLinter) Fix(ctx context.Context, request LintRequest) ([]Edit, error) {
	var edits []Edit
	for _, unit := range request.Units {
		if l.command.Fix == "" || len(unit.Files) == 0 {
			continue
		}
		unitEdits, err := l.fixUnit(ctx, request, unit)
		if err != nil {
			return nil, err
		}
		edits = append(edits, unitEdits...)
	}
	return edits, nil
}

func (l *CommandLinter) fixUnit(ctx context.Context, request LintRequest, unit Unit) ([]Edit, error) {
	script, err := l.newScript(l.command.Fix, unit.ID)
	if err != nil {
		return nil, err
	}
	// A policy command's own scripts can be among the files to fix, so the target's copies are not installed.
	checkout := Checkout{SnapshotName: "fix", Revision: request.Revision}
	if l.definition != nil {
		checkout.Units = []Unit{unit}
	}
	snap, err := request.Checkout(ctx, checkout)
	if err != nil {
		return nil, err
	}
	edits, err := CaptureEdits(snap, unit.Files, func(map[string]string) error {
		outputs, err := l.runScript(ctx, snap, script, script.FormatArguments(unit.Files), "")
		if err != nil {
			return err
		}
		for _, output := range outputs {
			if output.ExitStatus != 0 {
				return fmt.Errorf("it ended with status %d\n%s", output.ExitStatus, output.FormatExcerpt(snap, l.env.Redact))
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, edit := range edits {
		if strings.TrimSpace(edit.After) == "" && strings.TrimSpace(strings.TrimPrefix(edit.Before, "\ufeff")) != "" {
			return nil, fmt.Errorf("it emptied %s", edit.Path)
		}
	}
	return edits, nil
}
