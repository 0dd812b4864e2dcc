package policies

// Integrity configures the check for weakened tests, new suppressions and edited tool settings.
type Integrity struct {
	Stages Stages `yaml:"stages" doc:"When the check runs."`
}
