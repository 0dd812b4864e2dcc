package policies

// PreCommitConfigFile is the configuration of the pre-commit framework and of prek.
const PreCommitConfigFile = ".pre-commit-config.yaml"

// PreCommit configures the check that runs the hooks of PreCommitConfigFile.
type PreCommit struct {
	Stages   Stages   `yaml:"stages" doc:"When the check runs."`
	Required bool     `yaml:"required" doc:"Whether hooks that cannot be installed block the change. Otherwise they are reported as unchecked."`
	Skip     []string `yaml:"skip" doc:"The ids of hooks that do not run."`
	Timeout  Duration `yaml:"timeout" doc:"The limit on one run of the hooks, including their installation."`
}
