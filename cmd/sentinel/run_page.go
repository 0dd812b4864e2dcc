package main

import (
	"fmt"
	"os"

	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/report"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/workflow"
	"github.com/sentinel-gate/sentinel/internal/workflow/handlers"
	"github.com/sentinel-gate/sentinel/internal/workflow/page"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/internal/workflow/store"
)

type runPageCmd struct {
	runArg
	Output string `short:"o" placeholder:"FILE" help:"Where to write it, or - for standard output. Default: a file under .git."`
	formatFlag
}

func (*runPageCmd) Help() string {
	return "The page is one HTML file, with no script and nothing to download.\n\nExample:\n\n  sentinel run page 20270104-k3v7qa -o run.html"
}

func (c *runPageCmd) Run(a *app) error {
	if c.Output == "-" && c.isJSON() {
		return c.reportFailure(a, problem.Usagef("the page and the JSON cannot both go to standard output").
			WithNextStep("sentinel run page "+text.QuoteShellWord(c.ID)+" -o FILE --format json"))
	}
	runner, err := a.newRunner()
	if err != nil {
		return c.reportFailure(a, err)
	}
	runStore := store.New(runner.Repo)
	run, err := a.loadRun(runStore, c.ID)
	if err != nil {
		return c.reportFailure(a, err)
	}
	mode := handlers.Online
	if runStore.RemoteError() != nil {
		mode = handlers.Offline
	}
	path, err := a.writePage(runner, run, mode, c.Output)
	switch {
	case err != nil:
		return c.reportFailure(a, err)
	case c.isJSON():
		return report.WriteJSON(a.stdout, struct {
			Version int    `json:"version"`
			Path    string `json:"path"`
		}{1, path})
	case path != "-":
		a.printLine("%s", path)
	}
	return nil
}

// writePage writes the run's page to outputPath, to standard output for "-", or to the store for "". It returns the path.
func (a *app) writePage(runner workflow.Runner, run *state.Run, mode handlers.NetworkMode, outputPath string) (string, error) {
	runStore := store.New(runner.Repo)
	source, err := runner.LoadPageSource(a.ctx, runStore, run, mode)
	if err != nil {
		return "", err
	}
	if source.ChangeError != nil {
		fmt.Fprintln(a.stderr, text.SanitizeLine("sentinel: the page has no diff: "+source.ChangeError.Error()))
	}
	html, err := page.Render(a.ctx, source)
	if err != nil {
		return "", err
	}
	switch outputPath {
	case "":
		return runStore.SavePage(run, html)
	case "-":
		if _, err := a.stdout.Write(html); err != nil {
			return "", err
		}
	default:
		if err := os.WriteFile(outputPath, html, 0o666); err != nil {
			return "", problem.Usagef("%w", err)
		}
	}
	return outputPath, nil
}

// writeApprovalPage writes the page of a run that awaits an approval. A failure is printed and does not affect the run.
func (a *app) writeApprovalPage(runner workflow.Runner, run *state.Run) {
	if run == nil || page.FindApprovalStep(run) == nil {
		return
	}
	path, err := a.writePage(runner, run, handlers.Offline, "")
	if err != nil {
		fmt.Fprintln(a.stderr, text.SanitizeLine("sentinel: the approver's page was not written: "+err.Error()))
		return
	}
	fmt.Fprintln(a.stderr, text.SanitizeLine("Page for the approver: "+path))
}
