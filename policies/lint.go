package policies

// Lint configures the linters.
type Lint struct {
	Stages  Stages   `yaml:"stages" doc:"When the check runs."`
	Scope   Scope    `yaml:"scope" doc:"Whether only new findings refuse, or all."`
	Exclude Globs    `yaml:"exclude" doc:"Directories and files that are not linted."`
	Timeout Duration `yaml:"timeout" doc:"The limit on one run of a linter."`
}

// Scope selects the findings that are reported: those that the change introduces, or all.
type Scope string

// The scopes.
const (
	ScopeNew Scope = "new"
	ScopeAll Scope = "all"
)

// Values implements Enum.
func (Scope) Values() []string { return []string{string(ScopeNew), string(ScopeAll)} }
