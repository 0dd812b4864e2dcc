package toolchain

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/policies/tools"
)

// collectConfig returns the configuration that env.ConfigSource has for specs in dir and the directories above it.
// With isRecursive, it includes the directories below dir.
func collectConfig(env LintEnvironment, specs []*Spec, dir string, isRecursive bool) (*Config, error) {
	config := &Config{Dir: dir, IsRecursive: isRecursive, Sections: map[string][]string{}, SharedFiles: map[string]string{}}
	for _, spec := range specs {
		config.Globs = append(config.Globs, spec.ListConfigGlobs()...)
		for baseName, section := range spec.IterateConfigSections() {
			config.Sections[baseName] = append(config.Sections[baseName], section)
		}
	}
	var candidates []git.Entry
	for _, ancestor := range ListAncestors(dir) {
		list := env.ConfigSource.ListDirectory
		if isRecursive && ancestor == dir {
			list = env.ConfigSource.ListRecursive
		}
		entries, err := list(ancestor)
		if err != nil {
			return nil, err
		}
		candidates = append(candidates, entries...)
	}
	for _, entry := range candidates {
		sections := config.Sections[path.Base(entry.Path)]
		isFile := entry.Mode.IsRegular() || entry.Mode == git.ModeSymlink
		if !isFile || (sections == nil && !tools.MatchPathSuffix(config.Globs, entry.Path)) {
			continue
		}
		resolved, err := ResolveLink(env.Repo, env.ConfigSource, entry)
		if err != nil {
			return nil, err
		}
		if sections == nil {
			config.Files = append(config.Files, resolved)
			continue
		}
		blob, err := env.Repo.Read(string(resolved.ID))
		if err != nil {
			return nil, err
		}
		if content := extractSections(entry.Path, string(blob.Data), sections); content != "" {
			config.SharedFiles[entry.Path] = content
		}
	}
	slices.SortFunc(config.Files, func(a, b git.Entry) int { return strings.Compare(a.Path, b.Path) })
	config.Hash = fmt.Sprint(config.Files, config.SharedFiles)
	return config, nil
}

// replacesFile reports whether the driver deletes or overwrites file in a snapshot, so that a tool cannot lint it.
func (c *Config) replacesFile(file git.Entry) bool {
	return tools.MatchPathSuffix(c.Globs, file.Path) && !slices.Contains(c.Files, file)
}
