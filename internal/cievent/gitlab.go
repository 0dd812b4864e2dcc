package cievent

import (
	"os"

	"github.com/sentinel-gate/sentinel/internal/git"
)

func readGitLabEvent() (forgeEvent, error) {
	var parser idParser
	var event forgeEvent
	event.Commit = parser.parseVariable("CI_COMMIT_SHA")
	event.Target = os.Getenv("CI_MERGE_REQUEST_TARGET_BRANCH_NAME")
	if event.Target != "" || os.Getenv("CI_PIPELINE_SOURCE") == "merge_request_event" {
		readMergeRequestPipeline(&parser, &event)
	} else {
		readRefPipeline(&parser, &event)
	}
	return event, parser.validateEvent(event.Event)
}

func readRefPipeline(parser *idParser, event *forgeEvent) {
	event.Type = Manual
	if tag := os.Getenv("CI_COMMIT_TAG"); tag != "" {
		event.Ref = "refs/tags/" + tag
	} else if branch := os.Getenv("CI_COMMIT_BRANCH"); branch != "" {
		event.Ref = git.BranchPrefix + branch
	}
	// In other pipelines CI_COMMIT_BEFORE_SHA is zeros, as it is for a new branch.
	if os.Getenv("CI_PIPELINE_SOURCE") == "push" {
		event.Type = Push
		event.Before = parser.parseOptional("CI_COMMIT_BEFORE_SHA", os.Getenv("CI_COMMIT_BEFORE_SHA"))
	}
}

func readMergeRequestPipeline(parser *idParser, event *forgeEvent) {
	event.Type = PullRequest
	if branch := os.Getenv("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME"); branch != "" {
		event.Ref = git.BranchPrefix + branch
	}
	if os.Getenv("CI_MERGE_REQUEST_EVENT_TYPE") == "merge_train" {
		event.Type = MergeQueue
		event.Before, _ = git.ParseID(os.Getenv("CI_MERGE_REQUEST_TARGET_BRANCH_SHA")) // needed only after the train has landed
	} else if os.Getenv("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA") != "" { // CI_COMMIT_SHA is a synthetic merge
		event.Commit = parser.parseVariable("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA")
	}
	source := readGitLabProject("CI_MERGE_REQUEST_SOURCE_PROJECT")
	target := readGitLabProject("CI_MERGE_REQUEST_PROJECT")
	if source.Path != "" && target.Path != "" && source.Path != target.Path {
		event.IsFromFork = true
		event.sourceProject = source
		event.targetProject = target
	}
}

func readGitLabProject(variablePrefix string) project {
	result := project{Path: os.Getenv(variablePrefix + "_PATH"), URL: os.Getenv(variablePrefix + "_URL")}
	if result.URL != "" {
		result.URL += ".git"
	}
	return result
}
