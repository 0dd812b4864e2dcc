// Package policies defines the policy file, its strict parser and its defaults.
package policies

import "time"

// The paths of the rule files, relative to the repository's root.
const (
	File        = ".sentinel/policy.yml"
	SignersFile = ".sentinel/allowed_signers"
)

// Policy is a repository's rules. The doc tags generate the JSON Schema's descriptions and docs/policy.md.
type Policy struct {
	MinVersion string     `yaml:"min_version" doc:"The oldest Sentinel that may apply this policy."`
	Target     string     `yaml:"target" doc:"The branch where work lands. Default: the remote's default branch."`
	Protected  Globs      `yaml:"protected" doc:"Branches that take only reviewed work. Default: the target and the default branch."`
	Patterns   Patterns   `yaml:"patterns" doc:"The scan for forbidden patterns."`
	Secrets    Secrets    `yaml:"secrets" doc:"The scan for secrets."`
	Lint       Lint       `yaml:"lint" doc:"The linters."`
	Coverage   Coverage   `yaml:"coverage" doc:"The tests and their coverage."`
	Tools      Tools      `yaml:"tools" doc:"Overrides for the detected linters, formatters and test tools."`
	Integrity  Integrity  `yaml:"integrity" doc:"The check for weakened tests and new suppressions."`
	Commands   Commands   `yaml:"commands" doc:"Checks that run other tools."`
	PreCommit  PreCommit  `yaml:"pre_commit" doc:"The hooks of .pre-commit-config.yaml."`
	Snapshot   Snapshot   `yaml:"snapshot" doc:"The private checkout in which tools run."`
	Complexity Complexity `yaml:"complexity" doc:"Churn and cyclomatic complexity."`
	Review     Review     `yaml:"review" doc:"The review marker."`
	Approval   Approval   `yaml:"approval" doc:"Signed approvals."`
	Forge      Forge      `yaml:"forge" doc:"GitHub, GitLab or Gitea."`
	Records    Records    `yaml:"records" doc:"Where review records are stored."`

	Paths           Paths           `yaml:"paths" doc:"The scan for forbidden and oversized files."`
	Dependencies    Dependencies    `yaml:"dependencies" doc:"The scan for banned libraries."`
	Licenses        Licenses        `yaml:"licenses" doc:"The licences of new dependencies."`
	Vulnerabilities Vulnerabilities `yaml:"vulnerabilities" doc:"Known vulnerabilities in Go modules."`

	// Source maps each key that the file sets to its line.
	Source Source `yaml:"-" json:"-"`
}

// Default returns the policy of a repository with no policy file.
func Default() *Policy {
	return &Policy{
		Patterns:   Patterns{Stages: Stages{Commit, Push}, Sources: []string{DefaultStandardsDirectory}},
		Secrets:    Secrets{Stages: Stages{Commit, Push}},
		Lint:       Lint{Stages: Stages{Commit, Push}, Scope: ScopeNew, Timeout: Duration(10 * time.Minute)},
		Coverage:   Coverage{Stages: Stages{Push}, MaxDrop: 1, Timeout: Duration(20 * time.Minute)},
		PreCommit:  PreCommit{Stages: Stages{Commit, Push}, Timeout: Duration(20 * time.Minute)},
		Integrity:  Integrity{Stages: Stages{Push}},
		Complexity: Complexity{Stages: Stages{Push}},
		Review:     defaultReview(),
		Approval:   defaultApproval(),
		Records:    Records{Ref: DefaultRecordsRef},

		Paths:           defaultPaths(),
		Dependencies:    Dependencies{Stages: Stages{Commit, Push}},
		Licenses:        Licenses{Stages: Stages{Push}, Dev: true},
		Vulnerabilities: Vulnerabilities{Level: Called, Timeout: Duration(10 * time.Minute)},
	}
}

// Parse decodes and validates the policy in data. name is the file name for error messages.
func Parse(name string, data []byte) (*Policy, error) {
	if err := checkMinVersion(name, data); err != nil {
		return nil, err
	}
	p := Default()
	source, err := Decode(name, data, p)
	if err != nil {
		return nil, err
	}
	p.Source = source
	return p, nil
}
