// Package cievent reads the event that started a CI job, on GitHub Actions, Gitea Actions and GitLab CI.
package cievent

import (
	"cmp"
	"os"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/remote"
)

// Type is why a forge started a job.
type Type int

// The values of Type.
const (
	None        Type = iota
	Manual           // started by a person, a schedule or another job
	Push             // a ref was created or moved
	Deletion         // a ref was deleted
	PullRequest      // a pull request was opened or updated
	MergeQueue       // an entry of a merge queue or train: Commit is what Target will become
)

// Event describes what a CI job was started for.
type Event struct {
	Type Type
	// Commit is the real head, never a pull request's synthetic merge.
	Commit git.ID
	// Ref is the full name of the pushed ref, or of a pull request's branch.
	Ref string
	// Before is the value of Ref before a push, or the commit that a queue entry was built on.
	Before git.ID
	// Target is the target branch of a pull request or a queue.
	Target string
	// IsFromFork is set if Ref is in another repository. ForkURL is empty if that has been deleted.
	IsFromFork bool
	ForkURL    string
}

// Job is what the environment says about the current CI job.
type Job struct {
	// Event is zero outside CI, and in a clone of another repository than the job's.
	Event Event
	// UpstreamURL is the repository that has the target, if the clone is of a fork.
	UpstreamURL string
	Notices     []string
}

// project is a repository on the job's forge.
type project struct {
	Path string `json:"full_name"`
	URL  string `json:"clone_url"`
}

// forgeEvent is an Event with the two repositories of a pull request from a fork.
type forgeEvent struct {
	Event
	sourceProject project
	targetProject project
}

// ReadJob describes the CI job that runs this process, if the job is about repo.
func ReadJob(repo *git.Repo) (Job, error) {
	var jobProject, checkoutCommit string
	var readEvent func() (forgeEvent, error)
	switch {
	case os.Getenv("GITHUB_ACTIONS") == "true" || os.Getenv("GITEA_ACTIONS") == "true":
		jobProject = os.Getenv("GITHUB_REPOSITORY")
		checkoutCommit = os.Getenv("GITHUB_SHA")
		readEvent = readActionsEvent
	case os.Getenv("GITLAB_CI") == "true":
		jobProject = os.Getenv("CI_PROJECT_PATH")
		checkoutCommit = os.Getenv("CI_COMMIT_SHA")
		readEvent = readGitLabEvent
	default:
		return Job{}, nil
	}
	event, eventErr := readEvent()
	remoteURL := repo.Config.Get("remote." + remote.DefaultName(repo) + ".url")
	baseURL, isJobClone := cutProjectPath(remoteURL, jobProject)
	if !isJobClone && !hasCommit(repo, checkoutCommit) && !hasCommit(repo, string(event.Commit)) {
		notice := "the job's event does not count here: this is not a clone of " + cmp.Or(jobProject, "its repository")
		return Job{Notices: []string{notice}}, nil
	}
	if eventErr != nil {
		return Job{}, problem.Blockedf("cannot tell what was pushed: %w", eventErr).WithNextStep("sentinel ci --head COMMIT --base REF")
	}

	job := Job{Event: event.Event}
	sourcePath := event.sourceProject.Path
	forkBaseURL, isForkClone := cutProjectPath(remoteURL, sourcePath)
	if (isForkClone && !isJobClone) || (sourcePath != "" && sourcePath == jobProject) {
		baseURL = forkBaseURL
		job.UpstreamURL = event.targetProject.formatURL(baseURL)
		if job.UpstreamURL == "" {
			return Job{}, problem.Blockedf("this is a clone of a fork, and the job does not say where its target is")
		}
	}
	job.Event.ForkURL = event.sourceProject.formatURL(baseURL)
	return job, nil
}

// formatURL prefers baseURL, the runner's own address of the forge, which can include the only working credentials.
func (p project) formatURL(baseURL string) string {
	if baseURL != "" && p.Path != "" {
		return baseURL + p.Path + ".git"
	}
	return p.URL
}

// cutProjectPath returns the part of url before projectPath, and whether url is that project's.
func cutProjectPath(url, projectPath string) (string, bool) {
	url = strings.TrimSuffix(strings.TrimSuffix(url, "/"), ".git")
	start := len(url) - len(projectPath)
	if projectPath == "" || start < 1 || !strings.EqualFold(url[start:], projectPath) || !strings.ContainsRune("/:", rune(url[start-1])) {
		return "", false
	}
	return url[:start], true
}

func hasCommit(repo *git.Repo, value string) bool {
	id, _ := git.ParseID(value)
	commit, _ := repo.LookupCommit(string(id)) // an unreadable commit counts as absent
	return commit != ""
}

// idParser parses commit ids, and retains the first error.
type idParser struct{ err error }

// parseOptional returns "" for an id of zeros. name identifies value in the error.
func (p *idParser) parseOptional(name, value string) git.ID {
	id, isValid := git.ParseID(value)
	if !isValid && p.err == nil {
		p.err = problem.Blockedf("%s is %q, which is not a commit id", name, value)
	}
	return id
}

func (p *idParser) parseRequired(name, value string) git.ID {
	id := p.parseOptional(name, value)
	if id == "" && p.err == nil {
		p.err = problem.Blockedf("%s names no commit", name)
	}
	return id
}

func (p *idParser) parseVariable(name string) git.ID { return p.parseRequired(name, os.Getenv(name)) }

// validateEvent returns the first parse error, or an error if event names no destination.
func (p *idParser) validateEvent(event Event) error {
	switch {
	case p.err != nil:
		return p.err
	case event.Type == PullRequest || event.Type == MergeQueue:
		if event.Target == "" {
			return problem.Blockedf("the job names no target branch")
		}
	case !strings.HasPrefix(event.Ref, git.BranchPrefix) && !strings.HasPrefix(event.Ref, "refs/tags/"):
		return problem.Blockedf("the job is for %q, which is neither a branch nor a tag", event.Ref)
	}
	return nil
}
