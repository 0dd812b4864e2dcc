package git

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/proc"
)

// Config is git's configuration at the time the repository was opened.
type Config []Setting

// Setting is one configuration value. The section and the variable name in Key are in lower case.
type Setting struct{ Key, Value string }

func (r runner) readConfig(ctx context.Context) (Config, error) {
	entries, err := r.runForList(ctx, commandSpec{args: []string{"config", "-z", "--list"}})
	if err != nil {
		return nil, err
	}
	config := make(Config, len(entries))
	for i, entry := range entries {
		key, value, _ := strings.Cut(entry, "\n")
		config[i] = Setting{key, value}
	}
	return config, nil
}

// Get returns the effective value of key, or "".
func (c Config) Get(key string) string {
	for _, setting := range slices.Backward(c) {
		if setting.Key == key {
			return setting.Value
		}
	}
	return ""
}

// isPartialClone reports whether the clone may lack objects, which git fetches on demand.
func (c Config) isPartialClone() bool {
	return slices.ContainsFunc(c, func(setting Setting) bool {
		return setting.Key == "extensions.partialclone" || strings.HasSuffix(setting.Key, ".promisor")
	})
}

// ListRemotes lists the names of the configured remotes.
func (c Config) ListRemotes() []string {
	var names []string
	for _, setting := range c {
		subkey, isRemote := strings.CutPrefix(setting.Key, "remote.")
		name, isURL := strings.CutSuffix(subkey, ".url")
		if isRemote && isURL && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// SetConfig sets key to value in the repository's local configuration.
func (r *Repo) SetConfig(ctx context.Context, key, value string) error {
	return r.runLockingCommand(ctx, r.runner, commandSpec{args: []string{"config", "--local", "--", key, value}})
}

// AddSetting adds value to key in the configuration file. A new section is appended to the file.
func (r *Repo) AddSetting(ctx context.Context, file, key, value string) error {
	return r.runLockingCommand(ctx, r.runner, commandSpec{args: []string{"config", "--file", file, "--add", "--", key, value}})
}

// RemoveSetting removes value from key in the configuration file, if it is present.
func (r *Repo) RemoveSetting(ctx context.Context, file, key, value string) error {
	const statusNotSet = 5
	spec := commandSpec{args: []string{"config", "--file", file, "--fixed-value", "--unset-all", "--", key, value}}
	if err := r.runLockingCommand(ctx, r.runner, spec); err != nil && !hasExitStatus(err, statusNotSet) {
		return err
	}
	return nil
}

// ReloadConfig reads r.Config again. It is not safe for concurrent use with other methods.
func (r *Repo) ReloadConfig(ctx context.Context) error {
	config, err := r.readConfig(ctx)
	if err != nil {
		return err
	}
	r.Config = config
	return nil
}

// ResolveAlias returns the expansion of the git alias name as configured in dir, or "". dir need not be in a repository.
func ResolveAlias(ctx context.Context, dir, name string) (string, error) {
	config, err := runner{dir: dir, env: normalizeEnv(proc.Environ())}.readConfig(ctx)
	if err != nil {
		return "", err
	}
	return cmp.Or(config.Get("alias."+strings.ToLower(name)), config.Get("alias."+name+".command")), nil
}

// ResolvePager returns the shell command of the user's pager.
func (r *Repo) ResolvePager(ctx context.Context) (string, error) {
	return r.runGit(ctx, "var", "GIT_PAGER")
}

// ResolveUser returns the committer identity for this repository, or the zero Person if git cannot determine one.
func (r *Repo) ResolveUser(ctx context.Context) Person {
	identity, err := r.runGit(ctx, "var", "GIT_COMMITTER_IDENT")
	if err != nil {
		return Person{}
	}
	return ParsePerson(identity)
}
