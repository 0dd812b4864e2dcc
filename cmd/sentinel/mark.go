package main

import (
	"io"
	"os"

	"github.com/sentinel-gate/sentinel/internal/handler/marker"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/review"
)

type markCmd struct {
	selectorFlags
	Reviewer string `required:"" placeholder:"NAME" help:"Who or what reviewed it."`
	findingsFlag
	keyFlag
	formatFlag
}

type keyFlag struct {
	Key string `placeholder:"FILE" help:"The SSH key to sign with; the public half will do if an agent holds it. Default: git's signing key."`
}

type findingsFlag struct {
	Findings string `placeholder:"FILE" help:"A JSON list of findings (severity, path, line, message), or a reviewer's response. - is standard input."`
}

func (f findingsFlag) readFindings(a *app) (review.FindingsFile, error) {
	if f.Findings == "" {
		return review.FindingsFile{}, nil
	}
	data, err := a.readFile(f.Findings, review.MaxFindingsBytes)
	if err != nil {
		return review.FindingsFile{}, err
	}
	return review.ParseFindingsFile(f.Findings, data)
}

// readFile reads at most limit+1 bytes of the file name, or of standard input for "-".
func (a *app) readFile(name string, limit int64) ([]byte, error) {
	in := a.stdin
	if name != "-" {
		f, err := os.Open(name)
		if err != nil {
			return nil, problem.Usagef("%w", err)
		}
		defer func() { _ = f.Close() }()
		in = f
	}
	data, err := io.ReadAll(io.LimitReader(in, limit+1))
	if err != nil {
		return nil, problem.Usagef("%w", err)
	}
	return data, nil
}

func (*markCmd) Help() string {
	return "The marker covers the change as it is now: a clean rebase keeps it, and new work makes it stale. " +
		"It is sent with the next push.\n\nExamples:\n\n  sentinel mark --reviewer ada\n  sentinel mark bot/bump --reviewer claude --findings review.json"
}

func (c *markCmd) Run(a *app) error {
	findings, err := c.readFindings(a)
	if err != nil {
		return c.reportFailure(a, err)
	}
	change, err := c.findChange(a, session.OnlineIfRemote)
	if err != nil {
		return c.reportFailure(a, err)
	}
	if change.IsEmpty() {
		return c.printOutcome(a, change, "There is nothing to review, so no marker is needed.")
	}
	entry, err := marker.Mark(a.ctx, change, c.Reviewer, findings, c.Key)
	if err != nil {
		return c.reportFailure(a, err)
	}
	if entry.Verdict != review.Approved {
		return c.printOutcome(a, change, "Recorded a review of %s with the verdict %s, which does not pass it.", change.Name(), entry.Verdict)
	}
	return c.printOutcome(a, change, "Marked %s as reviewed.", change.Name())
}
