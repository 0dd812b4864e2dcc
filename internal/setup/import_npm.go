package setup

import (
	"encoding/json"
	"errors"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sentinel-gate/sentinel/internal/shell"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

// packageManifest holds the hook managers' keys in a package.json.
type packageManifest struct {
	LintStaged yaml.Node `yaml:"lint-staged"`
	Husky      struct{ Hooks yaml.Node }
}

// checkManifests reports each package.json that is not JSON.
func (d *draft) checkManifests() {
	for _, name := range d.files {
		if path.Base(name) != "package.json" || !isProjectFile(name) {
			continue
		}
		data, _ := readWorkingFile(d.repo, name) // readText reports an unreadable file
		content, _ := text.Decode(data)
		if syntaxErr, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(content), &struct{}{})); ok && data != nil {
			line := strings.Count(content[:max(syntaxErr.Offset-1, 0)], "\n") + 1
			d.recordSkipped(job{file: name}, "it is not valid JSON: line %d: %v", line, syntaxErr)
			d.invalidFiles = append(d.invalidFiles, name)
		}
	}
}

func (d *draft) importLintStaged() {
	for _, name := range d.files {
		base := path.Base(name)
		isConfigFile := base == "package.json" || strings.HasPrefix(base, ".lintstagedrc") || strings.HasPrefix(base, "lint-staged.config.")
		if !isConfigFile || !isProjectFile(name) {
			continue
		}
		var config yaml.Node
		switch {
		case base == "package.json":
			var m packageManifest
			if strings.Contains(d.readText(name), `"lint-staged"`) && loadConfig(d, name, &m) {
				config = m.LintStaged
			}
		case text.IsOneOf(path.Ext(base), ".js .mjs .cjs .ts .mts .cts"):
			config = parseExportedObject(d.readText(name))
			if config.Kind == 0 {
				d.recordSkipped(job{file: name}, "it is a program, which init does not run")
			}
		case loadConfig(d, name, &config) && len(config.Content) > 0:
			config = *config.Content[0]
		}
		if config.Kind == yaml.MappingNode {
			d.hasLintStagedConfig = true
			for pair := range slices.Chunk(config.Content, 2) {
				d.importLintStagedTasks(name, pair[0].Value, pair[1])
			}
		}
	}
}

// parseExportedObject parses the object literal that the JavaScript module source exports, as YAML flow syntax.
// It returns the zero Node if there is none.
func parseExportedObject(source string) yaml.Node {
	source = regexp.MustCompile(`(?m)^\s*(//.*|/\*(?s:.*?)\*/)`).ReplaceAllString(source, "")
	match := regexp.MustCompile(`(?s)(?:export default|module\.exports\s*=|const config\s*=)\s*(?:defineConfig\(\s*)?(\{.*\})`).FindStringSubmatch(source)
	var document yaml.Node
	if match == nil || yaml.Unmarshal([]byte(strings.ReplaceAll(match[1], "\t", " ")), &document) != nil {
		return yaml.Node{}
	}
	return *document.Content[0]
}

func (d *draft) importLintStagedTasks(file, pattern string, tasks *yaml.Node) {
	if tasks.Kind == yaml.SequenceNode {
		for _, task := range tasks.Content {
			d.importLintStagedTasks(file, pattern, task)
		}
		return
	}
	dir := path.Dir(file)
	j := job{file: file, name: pattern + ": " + tasks.Value, hook: "pre-commit", dir: dir, run: tasks.Value + " " + policies.FilesPlaceholder}
	// Convert an extended glob with literal alternatives, such as @(a|b), to {a,b}.
	pattern = regexp.MustCompile(`[@+]?\([\w.|-]+\)`).ReplaceAllStringFunc(pattern, func(choices string) string {
		return "{" + strings.ReplaceAll(strings.Trim(choices, "@+()"), "|", ",") + "}"
	})
	switch {
	case strings.Contains(pattern, "/"):
		j.paths = []string{"/" + path.Join(dir, pattern)}
	case dir != ".":
		j.paths = []string{"/" + path.Join(dir, "**", pattern)}
	case pattern != "*":
		j.paths = []string{pattern}
	}
	isModule := strings.HasSuffix(file, "js") || strings.HasSuffix(file, "ts")
	constantFunction := regexp.MustCompile(`^\(\)\s*=>\s*['"]([^'"\\]+)['"]$`).FindStringSubmatch(tasks.Value)
	switch {
	case strings.ContainsAny(pattern, "()!"):
		d.recordSkipped(j, "its pattern has no equivalent glob")
	case isModule && tasks.Style == 0 && constantFunction != nil:
		j.run = constantFunction[1]
		d.importJob(j)
	case tasks.Kind != yaml.ScalarNode || (isModule && (tasks.Style == 0 || strings.Contains(tasks.Value, `\`))):
		d.recordSkipped(j, "it is a function, which init does not run")
	default:
		d.importJob(j)
	}
}

func (d *draft) importHusky() {
	entries, _ := os.ReadDir(filepath.Join(d.repo.WorkTree, ".husky")) // most repositories have none
	for _, entry := range entries {
		if name := path.Join(".husky", entry.Name()); !entry.IsDir() && isHookName(entry.Name()) {
			d.importHookScript(job{file: name, hook: entry.Name(), run: d.readText(name)})
		}
	}
	for _, name := range []string{"package.json", ".huskyrc", ".huskyrc.json", ".huskyrc.yml", ".huskyrc.yaml"} { // up to husky 4
		var m packageManifest
		if name != "package.json" && d.hasFile(name) {
			loadConfig(d, name, &m.Husky)
		} else if strings.Contains(d.readText(name), `"hooks"`) {
			loadConfig(d, name, &m)
		}
		for pair := range slices.Chunk(m.Husky.Hooks.Content, 2) {
			if len(pair) == 2 {
				run := strings.NewReplacer("-E HUSKY_GIT_PARAMS", "--edit $1", "$HUSKY_GIT_PARAMS", "$1").Replace(pair[1].Value)
				d.importHookScript(job{file: name, hook: pair[0].Value, run: run})
			}
		}
	}
}

func isHookName(name string) bool {
	return !strings.Contains(name, ".") &&
		(strings.HasPrefix(name, "pre") || strings.HasPrefix(name, "post-") || strings.HasSuffix(name, "-msg"))
}

// importHookScript imports a hook's whole script as one job, because a line can depend on the previous ones.
func (d *draft) importHookScript(j job) {
	script := strings.Join(text.SplitLines(j.run), "\n")
	script = regexp.MustCompile(`(?m)^\s*(#!.*|\. .*husky\.sh"?\s*|set -e\s*)$`).ReplaceAllString(script, "")
	j.name, j.run = j.hook, strings.TrimSpace(script)
	steps, isSequence := shell.SplitSequence(j.run)
	if isSequence && len(steps) == 0 {
		return
	}
	if regexp.MustCompile(`\$\{?0`).MatchString(j.run) {
		d.recordSkipped(j, "it finds files through $0, and a command has no file of its own")
		return
	}
	if !isSequence || (isWorkingTreeHook(j.hook) && len(steps) > 1) {
		j.run = "set -e\n" + j.run // as husky runs it
	}
	parameter := regexp.MustCompile(`"\$\{?[1@]\}?"|\$\{?[1@]\}?`)
	if j.hook == "pre-push" && (parameter.MatchString(j.run) || regexp.MustCompile(`\bread\s`).MatchString(j.run)) {
		d.recordSkipped(j, "it reads what git tells a pre-push hook")
		return
	}
	if j.hook == string(policies.PostRewrite) && regexp.MustCompile(`\bread\s`).MatchString(j.run) {
		d.recordSkipped(j, "it reads the list of rewritten commits")
		return
	}
	if j.hook == "commit-msg" {
		j.run = parameter.ReplaceAllLiteralString(j.run, policies.FilesPlaceholder)
	}
	d.importJob(j)
}
