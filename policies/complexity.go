package policies

// Complexity configures the report on churn and complexity. A value of 0 disables that limit.
type Complexity struct {
	Stages      Stages `yaml:"stages" doc:"When the check runs."`
	MaxFunction Count  `yaml:"max_function" doc:"The cyclomatic complexity past which a Go function may not grow. Default: no limit."`
	MaxIncrease Count  `yaml:"max_increase" doc:"How much one change may add to an existing function's complexity. Default: no limit."`
	MaxLines    Count  `yaml:"max_lines" doc:"How many lines one change may add and remove in all. Default: no limit."`
	Exclude     Globs  `yaml:"exclude" doc:"Files that are not measured."`
}
