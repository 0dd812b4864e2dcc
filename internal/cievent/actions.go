package cievent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// actionsPayload is the part of an event that GitHub and Gitea have in common.
type actionsPayload struct {
	Ref, Before, After string
	PullRequest        *struct{ Head, Base pullRequestSide } `json:"pull_request"`
	MergeGroup         *struct {
		HeadSHA string `json:"head_sha"`
		BaseSHA string `json:"base_sha"`
		BaseRef string `json:"base_ref"`
	} `json:"merge_group"`
}

type pullRequestSide struct {
	Ref, SHA string
	Repo     project // null if the fork has been deleted
}

func readActionsPayload() (actionsPayload, error) {
	var payload actionsPayload
	data, err := os.ReadFile(os.Getenv("GITHUB_EVENT_PATH"))
	if err != nil {
		return payload, err
	}
	content, err := text.Decode(data)
	if err != nil {
		return payload, err
	}
	err = json.Unmarshal([]byte(content), &payload)
	return payload, err
}

// readActionsEvent classifies the event by its payload, since GitHub and Gitea name pull request events differently.
func readActionsEvent() (forgeEvent, error) {
	payload, err := readActionsPayload()
	if err != nil {
		return forgeEvent{}, fmt.Errorf("cannot read the event in GITHUB_EVENT_PATH: %w", err)
	}
	var parser idParser
	var event forgeEvent
	switch eventName := os.Getenv("GITHUB_EVENT_NAME"); {
	case payload.PullRequest != nil:
		event = parsePullRequest(&parser, payload.PullRequest.Head, payload.PullRequest.Base)
	case payload.MergeGroup != nil:
		event.Type = MergeQueue
		event.Commit = parser.parseRequired("merge_group.head_sha", payload.MergeGroup.HeadSHA)
		event.Before = parser.parseRequired("merge_group.base_sha", payload.MergeGroup.BaseSHA)
		event.Target = strings.TrimPrefix(payload.MergeGroup.BaseRef, git.BranchPrefix)
	case eventName == "push":
		event.Type = Push
		event.Ref = cmp.Or(payload.Ref, os.Getenv("GITHUB_REF"))
		event.Before = parser.parseOptional("the event's before", payload.Before)
		event.Commit = parser.parseOptional("the event's after", payload.After)
		if event.Commit == "" {
			event.Type = Deletion
		}
	case strings.HasPrefix(eventName, "pull_request") || eventName == "merge_group":
		return forgeEvent{}, fmt.Errorf("the %s event does not describe its change", eventName)
	default:
		event.Type = Manual
		event.Ref = os.Getenv("GITHUB_REF")
		event.Commit = parser.parseVariable("GITHUB_SHA")
	}
	return event, parser.validateEvent(event.Event)
}

func parsePullRequest(parser *idParser, head, base pullRequestSide) forgeEvent {
	var event forgeEvent
	event.Type = PullRequest
	event.Commit = parser.parseRequired("pull_request.head.sha", head.SHA)
	event.Target = base.Ref
	if head.Ref != "" && !strings.HasPrefix(head.Ref, "refs/pull/") { // Gitea's name for a head without a branch
		event.Ref = git.BranchPrefix + head.Ref
	}
	base.Repo.Path = cmp.Or(base.Repo.Path, os.Getenv("GITHUB_REPOSITORY"))
	if head.Repo.Path == "" || !strings.EqualFold(head.Repo.Path, base.Repo.Path) {
		event.IsFromFork = true
		event.sourceProject = head.Repo
		event.targetProject = base.Repo
	}
	return event
}
