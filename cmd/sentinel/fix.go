package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/fix"
	"github.com/sentinel-gate/sentinel/internal/handler/check"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/text"
)

type fixCmd struct {
	Staged bool     `xor:"what" help:"Fix what is staged, and stage the result."`
	All    bool     `xor:"what" help:"Fix every file."`
	Paths  []string `arg:"" optional:"" name:"path" sep:"none" help:"Fix these files or directories."`
}

func (*fixCmd) Help() string {
	return "By default it fixes the files that this branch or the working tree has changed. Your unstaged edits are kept.\n\nExamples:\n\n" +
		"  sentinel fix\n  sentinel fix --staged\n  sentinel fix web/src"
}

func (c *fixCmd) Run(a *app) error {
	env, err := a.openEnv()
	if err != nil {
		return err
	}
	paths, err := c.resolvePaths(env.Repo.WorkTree)
	if err != nil {
		return err
	}
	report, err := check.RunFixes(a.ctx, env, c.Staged, paths)
	problemKind := printFixReport(a, report) // files can have been written before an error
	if err != nil {
		return err
	}
	switch {
	case problemKind != 0:
		return exitStatusError(problemKind)
	case len(report.Files) == 0 && c.Staged: // a refused commit -a leaves nothing staged
		a.printLine("Nothing to fix in what is staged. For unstaged edits, run: sentinel fix")
	case len(report.Files) == 0:
		a.printLine("Nothing to fix.")
	}
	return nil
}

// resolvePaths converts the command's path arguments to slash-separated paths relative to root.
func (c *fixCmd) resolvePaths(root string) ([]string, error) {
	if len(c.Paths) > 0 && (c.Staged || c.All) {
		return nil, problem.Usagef("give paths, --staged or --all, but only one of them").WithNextStep("sentinel fix --help")
	}
	if c.All {
		return []string{"."}, nil
	}
	resolveLinks := func(path string) string {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return resolved
		}
		return path
	}
	workingDir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, argument := range c.Paths {
		path := argument
		if !filepath.IsAbs(path) {
			path = filepath.Join(resolveLinks(workingDir), path)
		}
		relativePath, err := filepath.Rel(resolveLinks(root), resolveLinks(path))
		if err != nil || !filepath.IsLocal(relativePath) {
			return nil, problem.Usagef("%s is outside the repository", argument)
		}
		paths = append(paths, filepath.ToSlash(relativePath))
	}
	return paths, nil
}

// printFixReport prints each file and failure of report. It returns the kind that sets the exit status, or 0 for success.
func printFixReport(a *app, report fix.Report) problem.Kind {
	var kind problem.Kind
	for _, file := range report.Files {
		checkNames := strings.Join(file.Checks, ", ")
		switch {
		case file.IsStaged && file.IsWritten:
			a.printLine("fixed and staged %s (%s)", file.Path, checkNames)
		case file.IsStaged:
			a.printLine("fixed the staged %s (%s); the working file is unchanged: %s", file.Path, checkNames, file.SkipReason)
		case file.SkipReason != "":
			kind = problem.Refused
			a.printLine("not fixed: %s (%s): %s; run this again", file.Path, checkNames, file.SkipReason)
		case file.IsWritten:
			a.printLine("fixed %s (%s)", file.Path, checkNames)
		}
	}
	for _, warning := range report.Warnings {
		a.printLine("not fixed: %s", warning)
	}
	if report.BackupDir != "" {
		a.printLine("The previous versions are in %s", report.BackupDir)
	}
	for _, failure := range report.Failures {
		if kind == 0 {
			kind = problem.Blocked
		}
		a.reportError(fmt.Errorf("%s could not finish, so its edits were discarded: %w", text.SanitizeLine(failure.Name), failure.Err))
	}
	return kind
}
