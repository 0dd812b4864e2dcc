package forge

import "slices"

// JobStatus is the status of a CI job.
type JobStatus string

// The values of JobStatus.
const (
	JobUnreported JobStatus = "unreported" // only as the combined status of a commit with no job
	JobPending    JobStatus = "pending"
	JobSucceeded  JobStatus = "succeeded"
	JobFailed     JobStatus = "failed"
)

// Job is the latest result of the CI job with one name.
type Job struct {
	Name, URL, Summary string
	Status             JobStatus
}

// Jobs are the CI jobs of one commit.
type Jobs []Job

// CombinedStatus returns JobFailed if any job has failed, and otherwise JobPending until all have succeeded.
func (jobs Jobs) CombinedStatus() JobStatus {
	combined := JobUnreported
	for _, job := range jobs {
		if job.Status == JobFailed {
			return JobFailed
		}
		if combined != JobPending {
			combined = job.Status
		}
	}
	return combined
}

// parseJobStatus converts a job state of any of the three forges. An unknown state is pending.
func parseJobStatus(state string) JobStatus {
	switch state {
	case "success", "neutral", "skipped":
		return JobSucceeded
	case "failure", "failed", "error", "warning", "timed_out", "action_required", "startup_failure", "stale",
		"cancelled", "canceled": //nolint:misspell // the forges use both spellings
		return JobFailed
	}
	return JobPending
}

// filterLatestJobs retains the first job with each name. jobs must be sorted newest first.
func filterLatestJobs(jobs Jobs) Jobs {
	seenNames := map[string]bool{}
	return slices.DeleteFunc(jobs, func(job Job) bool {
		isDuplicate := seenNames[job.Name]
		seenNames[job.Name] = true
		return isDuplicate
	})
}
