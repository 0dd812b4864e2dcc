package main

import "github.com/sentinel-gate/sentinel/checks"

// coverageFlags are the flags that pass in coverage reports produced by an earlier step.
type coverageFlags struct {
	CoverageReport []string `sep:"none" placeholder:"FILE" help:"Evaluate this lcov, Cobertura or Go profile instead of running its tests. Repeatable."`
	CoverageBase   []string `sep:"none" placeholder:"FILE" help:"The same for the base. Default: Sentinel runs the base's tests."`
}

func (f coverageFlags) buildExternalReports() checks.ExternalReports {
	return checks.ExternalReports{Head: f.CoverageReport, Base: f.CoverageBase}
}
