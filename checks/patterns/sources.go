package patterns

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

// ruleFile is the parsed content of a YAML or Markdown file under patterns.sources.
type ruleFile struct {
	rules policies.Rules
	// notices reports the labels and entries that define no rule.
	notices []checks.Finding
}

// customRules holds the rules of the policy and of the effective rule files.
type customRules struct {
	specs   policies.Rules
	notices []checks.Finding
	// definingPaths is the set of files that define at least one rule.
	definingPaths map[string]bool
}

// loadCustomRules reads the target's rule files and, if in.Bootstrap is set, also the head's.
func loadCustomRules(in *checks.Input, diff []git.FileDiff) (customRules, error) {
	sources := in.Policy.Patterns.Sources
	headFiles, err := in.Files()
	if err != nil {
		return customRules{}, err
	}
	custom := customRules{specs: slices.Clone(in.Policy.Patterns.Rules), definingPaths: map[string]bool{}}
	// A rule file that the change edits must be valid, so that an invalid one never lands.
	// The notices of its head version replace those of the target's version.
	hasNotices := map[string]bool{}
	for _, file := range diff {
		if !isRuleFile(sources, file.Path) {
			continue
		}
		hasNotices[file.Path] = true
		if file.Status == git.Deleted {
			continue
		}
		parsed, err := readRuleFile(headFiles, file.Path)
		if err != nil {
			return customRules{}, err
		}
		custom.notices = append(custom.notices, parsed.notices...)
	}
	trees := []git.Files{in.Rules}
	if in.IsBootstrap {
		trees = []git.Files{headFiles, in.Rules}
	}
	isLoaded := map[git.Entry]bool{}
	for i, source := range sources {
		fileCount := 0
		for _, tree := range trees {
			entries, err := listRuleFiles(tree, source)
			if err != nil {
				return customRules{}, err
			}
			fileCount += len(entries)
			for _, entry := range entries {
				if isLoaded[entry] {
					continue
				}
				isLoaded[entry] = true
				parsed, err := readRuleFileWithFallback(tree, headFiles, entry.Path)
				if err != nil {
					return customRules{}, err
				}
				custom.addRules(entry.Path, parsed.rules)
				if !hasNotices[entry.Path] {
					hasNotices[entry.Path] = true
					custom.notices = append(custom.notices, parsed.notices...)
				}
			}
		}
		if fileCount == 0 && source != policies.DefaultStandardsDirectory { // the default directory is optional
			custom.notices = append(custom.notices, checks.Finding{
				Rule: "missing-source", Severity: policies.Info, Path: policies.File,
				Line:    in.Policy.Source.Lines[fmt.Sprintf("patterns.sources[%d]", i)],
				Message: fmt.Sprintf("the target has no YAML or Markdown file at %s, so no rules come from there", source),
			})
		}
	}
	return custom, nil
}

func (c *customRules) addRules(filePath string, specs policies.Rules) {
	if len(specs) > 0 {
		c.specs = append(c.specs, specs...)
		c.definingPaths[filePath] = true
	}
}

func listRuleFiles(tree git.Files, source string) ([]git.Entry, error) {
	entries, err := tree.ListRecursive(source)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(entries, func(entry git.Entry) bool {
		return !isRuleFile([]string{source}, entry.Path) || entry.Mode == git.ModeSubmodule
	}), nil
}

// compileDistinct compiles specs without duplicates, which would report a line twice.
func compileDistinct(specs policies.Rules) []*compiledRule {
	var rules []*compiledRule
	isCompiled := map[string]bool{}
	for _, spec := range specs {
		key := fmt.Sprintf("%q %q %q %q %q %q", spec.ID, spec.Regex, spec.Text, spec.Paths, spec.Exclude, spec.Severity)
		if !isCompiled[key] {
			isCompiled[key] = true
			rules = append(rules, compileRule(spec))
		}
	}
	return rules
}

// readRuleFileWithFallback reads filePath from files. If that version is invalid, it
// reads the version in headFiles instead, so that a fix can be pushed.
func readRuleFileWithFallback(files, headFiles git.Files, filePath string) (ruleFile, error) {
	parsed, err := readRuleFile(files, filePath)
	if err == nil || problem.Classify(err).Kind != problem.Usage {
		return parsed, err
	}
	parsed, err = readRuleFile(headFiles, filePath)
	if errors.Is(err, fs.ErrNotExist) {
		return ruleFile{}, nil
	}
	return parsed, err
}

func isRuleFile(sources []string, filePath string) bool {
	isInSource := slices.ContainsFunc(sources, func(source string) bool {
		source = path.Clean(source)
		return source == "." || filePath == source || strings.HasPrefix(filePath, source+"/")
	})
	return isInSource && isOneOf(strings.ToLower(path.Ext(filePath)), ".yml .yaml .md .markdown") && filePath != policies.File
}

func readRuleFile(files git.Files, filePath string) (ruleFile, error) {
	data, err := files.Read(filePath)
	if err != nil {
		return ruleFile{}, problem.Usagef("%w", err)
	}
	content, err := text.Decode(data)
	if err != nil {
		return ruleFile{}, problem.Usagef("%s:1: %w", filePath, err)
	}
	if isOneOf(strings.ToLower(path.Ext(filePath)), ".md .markdown") {
		return parseMarkdownRules(filePath, content)
	}
	return parseYAMLRules(filePath, content)
}

// parseYAMLRules parses a list of rules, at the top level or under the key "rules".
// A file that contains none of a rule's keys is another kind of document, and is ignored.
func parseYAMLRules(filePath, content string) (ruleFile, error) {
	if !containsAny(content, "rules", "regex", "text:", "pattern:") {
		return ruleFile{}, nil
	}
	var document struct {
		Rules policies.Rules `yaml:"rules"`
	}
	var err error
	var list []yaml.Node
	if yaml.Unmarshal([]byte(content), &list) == nil && list != nil {
		_, err = policies.Decode(filePath, []byte(content), &document.Rules)
	} else {
		_, err = policies.Decode(filePath, []byte(content), &document)
	}
	if err != nil {
		return ruleFile{}, err
	}
	return ruleFile{rules: document.Rules}, nil
}
