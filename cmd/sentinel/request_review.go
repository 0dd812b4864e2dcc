package main

import (
	"github.com/sentinel-gate/sentinel/internal/handler/request"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/report"
	"github.com/sentinel-gate/sentinel/internal/text"
)

const maxMessageBytes = 64 << 10

// messageFlags supply a message on the command line, or in a file.
type messageFlags struct {
	Message string `short:"m" xor:"message" placeholder:"TEXT" help:"What the change does, and why."`
	File    string `short:"F" xor:"message" placeholder:"FILE" help:"Read that from a file; - is standard input."`
}

func (m messageFlags) readMessage(a *app) (string, error) {
	data := []byte(m.Message)
	if m.File != "" {
		var err error
		data, err = a.readFile(m.File, maxMessageBytes)
		if err != nil {
			return "", err
		}
	}
	if len(data) > maxMessageBytes {
		return "", problem.Usagef("the message is larger than the limit of %d KiB", maxMessageBytes>>10)
	}
	return text.Decode(data)
}

type requestReviewCmd struct {
	selectorFlags
	messageFlags
	formatFlag
}

func (*requestReviewCmd) Help() string {
	return "If every check passes, it pushes the branch and notifies the approvers. It withdraws approvals that have gone stale.\n\n" +
		"Example:\n\n  sentinel request-review -m 'Retry uploads that time out'"
}

func (c *requestReviewCmd) Run(a *app) error {
	description, err := c.readMessage(a)
	if err != nil {
		return c.reportFailure(a, err)
	}
	change, err := c.findChange(a, session.Online)
	if err != nil {
		return c.reportFailure(a, err)
	}
	verdict, err := request.Run(a.ctx, change, description)
	return c.printVerdict(a, report.Text{Action: "review request", Headline: true}, verdict, err)
}
