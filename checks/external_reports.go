package checks

// ExternalReports lists coverage reports that were written elsewhere, such as by a previous step of a CI job.
// Each entry is FILE, or REPORT=FILE to select one of the policy's suites.
type ExternalReports struct{ Head, Base []string }
