package toolchain

import (
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
	"github.com/sentinel-gate/sentinel/policies/tools"
)

// ListCommandWords returns the literal words of command.Run, followed by those of the package.json scripts that it runs.
// The manifest is read from files.
func ListCommandWords(command policies.Command, files git.Files) []string {
	script, _ := command.Run.Parse() // the policy's decoder has validated it
	words := script.Words
	if !slices.ContainsFunc(words, func(word string) bool { return text.IsOneOf(word, "npm pnpm yarn bun") }) {
		return words
	}
	var manifest struct{ Scripts map[string]policies.Script }
	data, _ := files.Read(path.Join(command.Dir, "package.json")) // the package manager reports a missing or invalid manifest
	_ = json.Unmarshal(data, &manifest)
	for i := 1; i < len(words); i++ {
		if line, ok := manifest.Scripts[words[i]]; ok && text.IsOneOf(words[i-1], "run run-script pnpm yarn bun") {
			delete(manifest.Scripts, words[i]) // a script can refer to itself
			nested, _ := line.Parse()
			words = append(words, nested.Words...)
		}
	}
	return words
}

// identifyLinters sets l.ruleSpecs and l.options from the known linters that the command starts.
func (l *CommandLinter) identifyLinters() {
	if l.isIdentified {
		return
	}
	l.isIdentified = true
	if l.command.ChecksMessages() {
		return
	}
	for _, spec := range tools.ListLintersStartedBy(ListCommandWords(l.command, l.env.Rules)) {
		if !spec.Lint.UsesSettingsOfChange() && !l.env.IsBootstrap {
			l.ruleSpecs = append(l.ruleSpecs, spec)
		}
		if spec.Lint.Incomplete != "" && l.command.HasReportFormat() {
			l.options.Incomplete = spec.Lint.Incomplete
		}
	}
}

// capDeniedWarnings makes the clippy calls of line that deny warnings report them without failing, so that a pre-existing
// one does not stop cargo before the dependent crates. It reports whether line has such a call.
func capDeniedWarnings(line policies.Script) (policies.Script, bool) {
	if !strings.Contains(string(line), "clippy") {
		return line, false
	}
	pattern := regexp.MustCompile(`(\bclippy\b[^;&|\n]*\s--\s[^;&|\n]*?(?:-D ?|--deny[ =])warnings)\b`)
	capped := pattern.ReplaceAllString(string(line), "$1 --cap-lints warn")
	return policies.Script(capped), capped != string(line)
}

// FindConfig implements Linter. The rules of a known linter come from the environment's ConfigSource.
// If the command line names the policy's directory, that directory always comes from the target.
func (l *CommandLinter) FindConfig(dir string) (*Config, error) {
	l.identifyLinters()
	isRecursive := !strings.Contains(string(l.command.Run), policies.FilesPlaceholder)
	if isRecursive || len(l.ruleSpecs) == 0 {
		dir = path.Clean(l.command.Dir)
	}
	if config, ok := l.configs[dir]; ok {
		return config, nil
	}
	config := &Config{}
	if len(l.ruleSpecs) > 0 {
		var err error
		config, err = collectConfig(l.env, l.ruleSpecs, dir, isRecursive)
		if err != nil {
			return nil, err
		}
		if err := l.addNamedConfigs(config); err != nil {
			return nil, err
		}
	}
	if policyDir := path.Dir(policies.File); strings.Contains(string(l.command.Run), policyDir+"/") && !l.env.IsBootstrap {
		files, err := l.env.Rules.ListRecursive(policyDir)
		if err != nil {
			return nil, err
		}
		config.Files = append(config.Files, files...)
		config.Hash += fmt.Sprint(files)
	}
	l.configs[dir] = config
	return config, nil
}

// addNamedConfigs adds to config the files that the command line passes to an option such as --config.
func (l *CommandLinter) addNamedConfigs(config *Config) error {
	words := ListCommandWords(l.command, l.env.Rules)
	for i, word := range words {
		option, value, hasValue := strings.Cut(word, "=")
		if !hasValue && i+1 < len(words) {
			value = words[i+1]
		}
		if !text.IsOneOf(option, "-c --config --config-file -config-file --rcfile") || config.Sections[path.Base(value)] != nil {
			continue
		}
		entry, err := l.env.ConfigSource.FindEntry(path.Join(l.command.Dir, value))
		if err != nil {
			return err
		}
		if entry.Mode.IsRegular() {
			config.Files = append(config.Files, entry)
			config.Hash += fmt.Sprint(entry)
		}
	}
	return nil
}

// hasForeignRules reports whether the configuration for unit differs from the head's.
func (l *CommandLinter) hasForeignRules(unit Unit) (bool, error) {
	if len(l.ruleSpecs) == 0 {
		return false, nil
	}
	headEnv := l.env
	headEnv.ConfigSource = l.env.Head.Files
	isRecursive := !strings.Contains(string(l.command.Run), policies.FilesPlaceholder)
	for _, dir := range ListDirectories(unit) {
		active, err := collectConfig(l.env, l.ruleSpecs, dir, isRecursive)
		if err != nil {
			return false, err
		}
		proposed, err := collectConfig(headEnv, l.ruleSpecs, dir, isRecursive)
		if err != nil {
			return false, err
		}
		if active.Hash != proposed.Hash {
			return true, nil
		}
	}
	return false, nil
}
