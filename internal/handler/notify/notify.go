// Package notify sends notifications to the approvers, through the policy's command and webhook.
package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/rules"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

const timeout = 30 * time.Second

// Notification is the JSON that the command and the webhook receive.
type Notification struct {
	Version int    `json:"version"`
	Event   string `json:"event"`
	// Text is for a chat's incoming webhook. It contains no text of the change, so it cannot mention anyone.
	Text        string   `json:"text"`
	Branch      string   `json:"branch"`
	Target      string   `json:"target"`
	Head        git.ID   `json:"head"`
	Change      string   `json:"change"`
	Description string   `json:"description"`
	Requester   string   `json:"requester"`
	Approvers   []string `json:"approvers"`
	Next        string   `json:"next"`
}

// Send completes notification with the requester and the approvers, appends Next to its Text, and delivers it.
func Send(ctx context.Context, repo *git.Repo, effective *rules.Rules, notification Notification) error {
	config := effective.Policy.Approval.Notify
	if config == (policies.Notify{}) {
		return nil
	}
	chatEscaper := strings.NewReplacer("`", "'", "&", "&amp;", "<", "&lt;", ">", "&gt;")
	notification.Version = 1
	notification.Text += ": `" + chatEscaper.Replace(text.SanitizeLine(notification.Next)) + "`"
	notification.Requester = repo.ResolveUser(ctx).Email
	notification.Approvers = []string{}
	for _, person := range effective.Signers.People {
		notification.Approvers = append(notification.Approvers, person.Name())
	}
	body, err := json.Marshal(notification)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var commandErr, webhookErr error
	if config.Command != "" {
		commandErr = runCommand(ctx, config.Command, repo.WorkTree, body)
	}
	if config.Webhook != "" {
		webhookErr = postWebhook(ctx, config.Webhook, body)
	}
	return errors.Join(commandErr, webhookErr)
}

func runCommand(ctx context.Context, command, directory string, body []byte) error {
	var stderr bytes.Buffer
	tool := proc.Tool{Path: "sh", Args: []string{"-c", command}, Dir: directory, Stdin: bytes.NewReader(body), Stderr: &stderr}
	exitStatus, err := tool.Run(ctx)
	if err != nil {
		return err
	}
	if exitStatus != 0 {
		return fmt.Errorf("the command ended with status %d: %s", exitStatus, strings.TrimSpace(stderr.String()))
	}
	return nil
}

// postWebhook never puts the URL in an error, since the URL of a webhook is its credential.
func postWebhook(ctx context.Context, webhookURL string, body []byte) error {
	if variable, isVariable := strings.CutPrefix(webhookURL, "$"); isVariable {
		webhookURL = os.Getenv(strings.Trim(variable, "{}"))
		if webhookURL == "" {
			return fmt.Errorf("the webhook's variable %s is not set", variable)
		}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, webhookURL, bytes.NewReader(body))
	if err != nil {
		return errors.New("the webhook is not a URL")
	}
	request.Header.Set("Content-Type", "application/json")
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if urlErr, isURLError := errors.AsType[*url.Error](err); isURLError { // Do returns no other type
		return fmt.Errorf("the webhook failed: %w", urlErr.Err)
	}
	_ = response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("the webhook answered %d", response.StatusCode)
	}
	return nil
}
