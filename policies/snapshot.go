package policies

// Snapshot configures the private checkout in which tools run.
type Snapshot struct {
	Include Globs    `yaml:"include" doc:"Ignored files that the build or the tests need, such as generated code."`
	PassEnv []string `yaml:"pass_env" doc:"Credential variables that tests, linters and commands still get, such as SSH_AUTH_SOCK."`
}
