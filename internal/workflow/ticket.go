package workflow

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/forge"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/internal/workflow/ticket"
)

const (
	maxTicketBytes = 256 << 10
	maxTitleBytes  = 200
)

// resolveTicketPath returns the absolute path of ticketFile, or "" if ticketFile is empty.
func resolveTicketPath(ticketFile string) (string, error) {
	if ticketFile == "" {
		return "", nil
	}
	return filepath.Abs(ticketFile)
}

func (e *execution) initializeTicket(ctx context.Context, options StartOptions) error {
	if (options.TicketFile == "") == (options.Issue <= 0) {
		return problem.Usagef("a run needs either --ticket FILE or --issue NUMBER").WithNextStep("sentinel run start --help")
	}
	e.run.Ticket.Issue = options.Issue
	if options.TicketFile != "" {
		e.run.Ticket.Source = e.Redact(filepath.Base(options.TicketFile))
	}
	return e.readTicket(ctx, options.TicketFile)
}

// readTicket loads the current text of the run's issue, or else of the file at path. With neither, the stored text remains.
func (e *execution) readTicket(ctx context.Context, path string) error {
	var content string
	switch {
	case e.run.Ticket.Issue > 0:
		_, issue, err := e.fetchTicketIssue(ctx)
		if err != nil {
			return err
		}
		content = "# " + issue.Title + "\n\n" + issue.Body
		e.run.Ticket.Source = issue.URL
	case path == "":
		return nil
	default:
		data, err := text.ReadFile(path, maxTicketBytes)
		if err != nil {
			return problem.Usagef("%w", err)
		}
		content, err = text.Decode(data)
		if err != nil || strings.ContainsRune(content, 0) {
			return problem.Usagef("%s is not a text file", path)
		}
	}
	e.run.Ticket.Text = e.Redact(ticket.RemoveBlock(content))
	if e.run.Ticket.Text == "" {
		return problem.Usagef("the ticket %s is empty", e.run.Ticket.Source)
	}
	e.run.Ticket.Title = text.Truncate(text.SanitizeLine(ticket.ExtractTitle(e.run.Ticket.Text)), maxTitleBytes)
	return nil
}

func (e *execution) fetchTicketIssue(ctx context.Context) (forge.Forge, forge.Issue, error) {
	client, err := e.ConnectForge(ctx)
	if err != nil {
		return nil, forge.Issue{}, err
	}
	issue, err := client.GetIssue(ctx, e.run.Ticket.Issue)
	if err != nil {
		return nil, forge.Issue{}, err
	}
	return client, issue, nil
}

// updateTicket writes the checklist into the ticket. It rereads the ticket first, since the user may have edited it.
func (e *execution) updateTicket(ctx context.Context) error {
	checklist := ticket.FormatChecklist(&e.run, e.Workflow)
	if checklist == "" {
		return nil
	}
	if path := e.lock.TicketPath(); path != "" {
		return ticket.UpdateFile(path, maxTicketBytes, checklist)
	}
	isBoundRemote := e.remoteErr == nil // on another remote, the same number is an unrelated issue
	if e.run.Ticket.Issue <= 0 || !isBoundRemote {
		return nil
	}
	client, issue, err := e.fetchTicketIssue(ctx)
	if err != nil {
		return err
	}
	body := ticket.ReplaceBlock(issue.Body, checklist)
	if body == issue.Body {
		return nil
	}
	return client.SetIssueBody(ctx, issue.Number, body)
}

// reportDeferral opens an issue for the deferred findings of step, unless one exists or there is no forge.
func (e *execution) reportDeferral(ctx context.Context, step *state.Step) {
	deferral := e.run.FindDeferral(step.Name)
	if deferral.Issue == 0 && e.HasForge() {
		if err := e.createDeferralIssue(ctx, deferral); err != nil {
			e.addNotice("no issue was opened for the deferred findings, which still block the release: " + err.Error())
		}
	}
	step.Acceptance = strings.TrimSpace(step.Acceptance + " " + deferral.URL)
}

func (e *execution) createDeferralIssue(ctx context.Context, deferral *state.Deferral) error {
	client, err := e.ConnectForge(ctx)
	if err != nil {
		return err
	}
	title := fmt.Sprintf("Release blocker: %s of %s", deferral.Step, text.BreakAutolinks(text.Truncate(e.run.Ticket.Title, 150)))
	lines := []string{fmt.Sprintf("These findings on %s block the release of the run %s.\n", e.run.Head.Short(), e.run.ID)}
	for _, finding := range deferral.Findings {
		item := fmt.Sprintf("%s %s:%d %s", finding.Severity, finding.Path, finding.Line, text.Truncate(finding.Message, 500))
		lines = append(lines, "- "+text.EscapeMarkdown(item))
	}
	issue, err := client.CreateIssue(ctx, title, strings.Join(lines, "\n"))
	if err != nil {
		return err
	}
	deferral.Issue = issue.Number
	deferral.URL = issue.URL
	return nil
}
