package node

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/policies"
)

//go:embed eslint_runner.js
var runnerScript string

// runnerRequest is the standard input of eslint_runner.js.
type runnerRequest struct {
	WorkingDir string `json:"workingDir"`
	// OuterIgnoreDirs are the directories above WorkingDir that have an .eslintignore.
	OuterIgnoreDirs []string     `json:"outerIgnoreDirs"`
	OutputFile      string       `json:"outputFile"`
	IsPartial       bool         `json:"isPartial"`
	AppliesFixes    bool         `json:"appliesFixes"`
	Files           []sourceFile `json:"files"`
	BaseFiles       []sourceFile `json:"baseFiles"`
	Importers       []sourceFile `json:"importers"`
	// LimitsImporterTime stops linting Importers once they have added 5% to the run.
	LimitsImporterTime bool `json:"limitsImporterTime"`
}

type sourceFile struct {
	Path string  `json:"path"`
	Text *string `json:"text"` // nil if the snapshot has the file
}

// runnerResponse is the output of eslint_runner.js. Files is nil if the rules need a full snapshot.
// BaseFiles and Importers can be shorter than in the request.
type runnerResponse struct{ Files, BaseFiles, Importers []fileResult }

type fileResult struct {
	// IsFileLocal is set when the file's rules read no other file.
	IsFileLocal bool
	IsIgnored   bool
	// Output is the fixed text, if a fix applied.
	Output   *string
	Messages []struct {
		RuleID, Message string
		Severity, Line  int
		Fatal           bool
		Fix             json.RawMessage
	}
	unit          toolchain.Unit
	isSpeculative bool
}

// runESLint starts one process for job, and returns the results for its units followed by the speculative ones.
func (l *Linter) runESLint(ctx context.Context, job eslintJob) ([]fileResult, error) {
	snap, err := l.prepareSnapshot(ctx, job)
	if err != nil {
		return nil, err
	}
	request := l.buildRunnerRequest(snap, job)
	tool, err := l.buildNodeProcess(snap, job, request)
	if err != nil {
		return nil, err
	}
	if err := os.RemoveAll(request.OutputFile); err != nil {
		return nil, err
	}
	var log strings.Builder
	tool.Stderr = &log
	exitStatus, err := snap.Run(ctx, tool)
	if errors.Is(err, proc.ErrTimeout) {
		return nil, problem.Blockedf("eslint %w; lint.timeout in %s sets the limit", err, policies.File)
	}
	if err != nil {
		return nil, fmt.Errorf("eslint: %w", err)
	}
	data, err := os.ReadFile(request.OutputFile)
	if exitStatus != 0 || err != nil {
		return nil, l.explainFailure(ctx, snap, job, log.String())
	}
	var response runnerResponse
	if err := json.Unmarshal(data, &response); err != nil {
		return nil, fmt.Errorf("parse eslint's results: %w", err)
	}
	if response.Files == nil {
		return nil, errNeedsFullSnapshot
	}
	results := slices.Concat(
		attachUnits(response.Files, job.units, false),
		attachUnits(response.BaseFiles, job.baseUnits, true),
		attachUnits(response.Importers, job.importerUnits, true),
	)
	for _, result := range results {
		for i, message := range result.Messages {
			result.Messages[i].Message = l.env.Redact(snap.RelativizePaths(message.Message))
		}
	}
	return results, nil
}

// attachUnits pairs results with units, by index.
func attachUnits(results []fileResult, units []toolchain.Unit, isSpeculative bool) []fileResult {
	results = results[:min(len(results), len(units))]
	for i := range results {
		results[i].unit, results[i].isSpeculative = units[i], isSpeculative
	}
	return results
}

func (l *Linter) buildRunnerRequest(snap *snapshot.Snapshot, job eslintJob) runnerRequest {
	listSources := func(units []toolchain.Unit) []sourceFile {
		sources := make([]sourceFile, len(units))
		for i, unit := range units {
			sources[i].Path = snap.Path(unit.ID)
			// The snapshot has the configuration's version of its own files, and no other configuration file.
			configEntry, isInConfig := l.resolveFileConfig(unit.ID).entries[unit.ID]
			isReplaced := (isInConfig || isConfigFile(unit.ID)) && string(configEntry.ID) != unit.InputHash
			if job.isPartial || isReplaced || job.appliesFixes {
				sources[i].Text = new(l.readUnit(job.request, unit))
			}
		}
		return sources
	}
	request := runnerRequest{
		WorkingDir: snap.Path(job.config.Dir), OutputFile: filepath.Join(snap.TempDir(), "eslint.json"),
		IsPartial: job.isPartial, AppliesFixes: job.appliesFixes, LimitsImporterTime: l.env.Stage != policies.Push,
		Files: listSources(job.units), BaseFiles: listSources(job.baseUnits), Importers: listSources(job.importerUnits),
	}
	for _, dir := range toolchain.ListAncestors(job.config.Dir)[1:] {
		if _, ok := job.config.entries[path.Join(dir, ignoreFileName)]; ok {
			request.OuterIgnoreDirs = append(request.OuterIgnoreDirs, snap.Path(dir))
		}
	}
	return request
}

// buildNodeProcess returns the process that handles request. It loads eslint from the
// snapshot's copy of node_modules, because eslint and its plugins write caches there.
func (l *Linter) buildNodeProcess(snap *snapshot.Snapshot, job eslintJob, request runnerRequest) (proc.Tool, error) {
	if l.err != nil {
		return proc.Tool{}, l.err
	}
	nodeProgram, err := findNode()
	if err != nil {
		return proc.Tool{}, err
	}
	eslintDir, err := l.findInstallation(job.config.Dir)
	if err != nil {
		return proc.Tool{}, err
	}
	modulesDir, err := filepath.Rel(l.repo.WorkTree, filepath.Dir(eslintDir))
	if err != nil {
		return proc.Tool{}, err
	}
	if err := snap.CopyFromWorkTree(filepath.ToSlash(modulesDir)); err != nil {
		return proc.Tool{}, err
	}
	eslintDir = filepath.Join(snap.Path(modulesDir), "eslint")
	input, err := json.Marshal(request)
	if err != nil {
		return proc.Tool{}, err
	}
	configFormat := "eslintrc"
	if job.config.isFlat {
		configFormat = "flat"
	}
	tool := proc.Tool{
		Path: nodeProgram, Args: []string{"-e", runnerScript, eslintDir, configFormat}, Dir: os.TempDir(), Env: []string{"NO_COLOR=1"},
		Stdin: bytes.NewReader(input), Timeout: time.Duration(l.env.Policy.Lint.Timeout),
	}
	// A large initial young generation saves the TypeScript compiler many garbage collections.
	if !job.isPartial && job.config.mentionsAny("typescript") {
		tool.Args = slices.Insert(tool.Args, 0, "--min-semi-space-size=32")
	}
	// pnpm's own launcher adds its hoisted packages to NODE_PATH.
	if resolved, _ := filepath.EvalSymlinks(eslintDir); strings.Contains(resolved, ".pnpm") {
		hoistedDir := filepath.Join(resolved, "..", "..", "..", "node_modules")
		tool.Env = append(tool.Env, "NODE_PATH="+hoistedDir+string(filepath.ListSeparator)+os.Getenv("NODE_PATH"))
	}
	return tool, nil
}

// explainFailure returns the error for a process of job that wrote log and no result.
func (l *Linter) explainFailure(ctx context.Context, snap *snapshot.Snapshot, job eslintJob, log string) error {
	log = strings.TrimSpace(snap.RelativizePaths(log))
	hint := ""
	if !job.isPartial {
		hint = snap.ExplainMissingFiles(ctx, func(name string) bool { return strings.Contains(log, path.Base(name)) })
	}
	failure := problem.Blockedf("eslint could not run in %s: %s\n%s", describeDirectory(job.config.Dir), log, hint)
	if hint == "" && (strings.Contains(log, "Cannot find ") || strings.Contains(log, "Failed to load ")) {
		failure = failure.WithNextStep(l.buildInstallCommand(job.config.Dir))
	}
	return l.newRunError(job.config.Dir, failure)
}

// newRunError wraps the failure of the configuration in dir. The change's configuration may replace it, unless
// the change only deletes it and still depends on eslint: a clone without installed packages must not pass that way.
func (l *Linter) newRunError(dir string, failure error) error {
	isDeleted := newConfigResolver(l.treeReader, l.env.Head.Files).resolveConfig(dir) == nil
	return &toolchain.RunError{Err: failure, IsConfigUnusable: !isDeleted || !l.isDeclaredDependency(dir)}
}
