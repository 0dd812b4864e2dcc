package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/handler/approve"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/report"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// signedFlags are the flags of a command that only an approver can run.
type signedFlags struct {
	keyFlag
	formatFlag
}

// runAsApprover fetches the newest state of the selected change, calls action with the approver, and prints pastVerb with the result.
func (s signedFlags) runAsApprover(a *app, selector selectorFlags, pastVerb string, action func(*session.Change, session.Approver) error) error {
	if err := session.RequirePerson(); err != nil {
		return s.reportFailure(a, err)
	}
	change, err := selector.findChange(a, session.OnlineNewest)
	if err != nil {
		return s.reportFailure(a, err)
	}
	approver, err := change.FindApprover(a.ctx, s.Key)
	if err != nil {
		return s.reportFailure(a, err)
	}
	if err := action(change, approver); err != nil {
		return s.reportFailure(a, err)
	}
	return s.printOutcome(a, change, "%s %s at %s, as %s.", pastVerb, change.Name(), change.Head.Commit.Short(), approver.Name())
}

type approveCmd struct {
	selectorFlags
	Yes bool `short:"y" help:"Sign without asking."`
	signedFlags
}

func (*approveCmd) Help() string {
	return "It fetches the change, shows what you have not yet approved, and signs exactly that content.\n\n" +
		"Example:\n\n  sentinel approve fix/login --key ~/.ssh/id_ed25519.pub"
}

func (c *approveCmd) Run(a *app) error {
	return c.runAsApprover(a, c.selectorFlags, "Approved", func(change *session.Change, approver session.Approver) error {
		return approve.Run(a.ctx, change, approver, func(summary approve.Summary) (bool, error) { return c.confirm(a, summary) })
	})
}

func (c *approveCmd) confirm(a *app, summary approve.Summary) (bool, error) {
	out := a.stdout
	if c.isJSON() {
		out = a.stderr
	}
	err := a.writeWithPager(out, !c.Yes, func(w io.Writer, style report.Style) { report.WriteApprovalSummary(w, style, summary) })
	if err != nil {
		return false, err
	}
	// The user may have left the pager before the end of the summary.
	report.WriteIntegrityNotes(out, report.DetectStyle(out), summary.IntegrityNotes)
	if c.Yes {
		return true, nil
	}
	return a.promptYesNo(fmt.Sprintf("Approve %s at %s?", summary.Branch, summary.Head.Short()))
}

// promptYesNo prints question and reports whether the user typed y or yes.
func (a *app) promptYesNo(question string) (bool, error) {
	fmt.Fprintf(a.stderr, "%s [y/N] ", text.SanitizeLine(question))
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.stdin).ReadString('\n') // a read error counts as no
		answer <- line
	}()
	select {
	case line := <-answer:
		return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(line))), nil
	case <-a.ctx.Done():
		return false, a.ctx.Err()
	}
}

// writeWithPager calls show with git's pager if usePager is set and out is a terminal, and otherwise with out.
func (a *app) writeWithPager(out *os.File, usePager bool, show func(io.Writer, report.Style)) error {
	write := func(to io.Writer) error {
		buffered := bufio.NewWriterSize(to, 64<<10)
		show(buffered, report.DetectStyle(out))
		return buffered.Flush()
	}
	if usePager && report.IsTerminal(out) {
		pager, err := a.repo.ResolvePager(a.ctx)
		if err != nil {
			return err
		}
		pipeReader, pipeWriter := io.Pipe()
		go func() { _ = pipeWriter.CloseWithError(write(pipeWriter)) }()
		status, err := proc.Tool{Path: "sh", Args: []string{"-c", pager}, Env: []string{"LESS=" + cmp.Or(os.Getenv("LESS"), "FRX")},
			Stdin: pipeReader, Stdout: out, Stderr: a.stderr, Foreground: true}.Run(a.ctx)
		_ = pipeReader.Close()
		if err == nil && status == 0 { // otherwise the text may not have been shown
			return nil
		}
	}
	return write(out)
}
