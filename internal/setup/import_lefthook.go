package setup

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

// lefthookJob is a hook, a group, a job, a command or a script in lefthook's configuration, which all have the same keys.
type lefthookJob struct {
	Name, Run, Script, Runner, Args, Root, Files, Timeout string
	Glob, Exclude                                         stringList
	Env                                                   map[string]string
	Skip, Only                                            yaml.Node
	FileTypes                                             stringList `yaml:"file_types"`
	Piped                                                 bool
	Interactive                                           bool
	UseStdin                                              bool `yaml:"use_stdin"`
	StageFixed                                            bool `yaml:"stage_fixed"`

	Group             *lefthookJob
	Setup             []lefthookJob
	Jobs              []lefthookJob
	Commands, Scripts map[string]lefthookJob
}

type lefthookConfig struct {
	SourceDir        string `yaml:"source_dir"`
	GlobMatcher      string `yaml:"glob_matcher"`
	Templates        map[string]string
	Extends, Remotes yaml.Node
	Hooks            map[string]yaml.Node `yaml:",inline"`
}

func (d *draft) importLefthook() {
	for _, stem := range []string{"lefthook", ".lefthook", ".config/lefthook"} {
		for _, ext := range []string{".yml", ".yaml", ".json", ".jsonc", ".toml"} {
			var config lefthookConfig
			if name := stem + ext; d.hasFile(name) && loadConfig(d, name, &config) {
				d.importLefthookFile(name, config)
				return
			}
		}
	}
}

func (d *draft) importLefthookFile(file string, config lefthookConfig) {
	if len(config.Extends.Content)+len(config.Remotes.Content) > 0 {
		d.recordSkipped(job{file: file, name: "extends and remotes"}, "init reads no other file's jobs")
	}
	for _, hook := range slices.Sorted(maps.Keys(config.Hooks)) {
		if !isHookName(hook) {
			continue
		}
		var hookConfig lefthookJob
		node := config.Hooks[hook]
		if err := node.Decode(&hookConfig); err != nil {
			d.recordSkipped(job{file: file, name: hook}, "it cannot be read: %s", strings.Join(strings.Fields(err.Error()), " "))
			continue
		}
		if len(hookConfig.Setup) > 0 {
			d.recordSkipped(job{file: file, name: hook + " setup"}, "Sentinel installs no tools for commands")
		}
		hookConfig.forEachJob(func(l lefthookJob) { d.importLefthookJob(job{file: file, hook: hook}, config, l) })
	}
}

// forEachJob calls visit for l and each runnable job below it, with the settings that the job inherits.
func (l lefthookJob) forEachJob(visit func(lefthookJob)) {
	children := slices.Clone(l.Jobs)
	if l.Group != nil {
		children = append(children, *l.Group)
	}
	for _, name := range slices.Sorted(maps.Keys(l.Commands)) {
		child := l.Commands[name]
		child.Name = name
		children = append(children, child)
	}
	for _, name := range slices.Sorted(maps.Keys(l.Scripts)) {
		child := l.Scripts[name]
		child.Name, child.Script = name, name
		children = append(children, child)
	}
	if l.Run != "" || l.Script != "" || (l.Name != "" && len(children) == 0) {
		visit(l)
	}
	for _, child := range children {
		child.Piped = child.Piped || (l.Piped && len(children) > 1)
		child.FileTypes = slices.Concat(l.FileTypes, child.FileTypes)
		child.Root, child.Files = cmp.Or(child.Root, l.Root), cmp.Or(child.Files, l.Files)
		child.Glob, child.Exclude = slices.Concat(l.Glob, child.Glob), slices.Concat(l.Exclude, child.Exclude)
		env := map[string]string{}
		maps.Copy(env, l.Env)
		maps.Copy(env, child.Env)
		child.Env = env
		if l.isConditional() {
			child.Skip, child.Only = l.Skip, l.Only
		}
		child.forEachJob(visit)
	}
}

// isConditional reports whether l is disabled, or has a condition other than skipping merges and rebases.
func (l lefthookJob) isConditional() bool {
	var states stringList
	return l.Only.Kind != 0 || (l.Skip.Kind != 0 && (l.Skip.Decode(&states) != nil ||
		slices.ContainsFunc(states, func(state string) bool { return !text.IsOneOf(state, "false merge rebase merge-commit") })))
}

// hasBranchCondition reports whether l is skipped on, or limited to, some branches.
func (l lefthookJob) hasBranchCondition() bool {
	return slices.ContainsFunc(slices.Concat(l.Skip.Content, l.Only.Content), func(condition *yaml.Node) bool {
		return condition.Kind == yaml.MappingNode && len(condition.Content) > 0 && condition.Content[0].Value == "ref"
	})
}

// listCaveats returns the settings of l that a command at hook does not reproduce, although it can run.
func (l lefthookJob) listCaveats(hook string) []string {
	var caveats []string
	if l.Piped {
		caveats = append(caveats, "it runs whatever the result of the other piped jobs")
	}
	if strings.Contains(l.Run, "{all_files}") || (l.Files != "" && !strings.HasPrefix(l.Files, "git diff")) {
		caveats = append(caveats, "it gets only the changed files")
	}
	if slices.ContainsFunc(l.FileTypes, func(fileType string) bool { return fileType != "not symlink" }) {
		caveats = append(caveats, "without file_types")
	}
	if isWorkingTreeHook(hook) && l.Skip.Kind != 0 {
		caveats = append(caveats, "it also runs during a merge or rebase")
	}
	return caveats
}

func (d *draft) importLefthookJob(j job, config lefthookConfig, l lefthookJob) {
	j.id = l.Name
	j.name = j.hook + " " + cmp.Or(l.Name, l.Script, l.Run)
	j.dir = l.Root
	j.timeout = l.Timeout
	j.rewritesFiles = l.StageFixed
	j.caveats = l.listCaveats(j.hook)
	run := l.Run
	if l.Script != "" {
		script := path.Join(cmp.Or(config.SourceDir, ".lefthook"), j.hook, l.Script)
		if err := checkImportable(d.readText(script)); err != nil && !isWorkingTreeHook(j.hook) {
			d.recordSkipped(j, "%v", err)
			return
		}
		run = strings.TrimSpace(l.Runner + " " + text.QuoteShellWord(script))
		if j.hook == "commit-msg" && l.Args == "" {
			run += " {1}"
		} else if isWorkingTreeHook(j.hook) && l.Args == "" {
			run += ` "{0}"`
		}
	}
	for name, value := range config.Templates {
		run = strings.ReplaceAll(run, "{"+name+"}", value)
	}
	names := `staged_files|push_files|all_files|files`
	if j.hook == "commit-msg" {
		names = `0|1`
	}
	placeholder := regexp.MustCompile(`"\{(` + names + `)\}"|'\{(` + names + `)\}'|\{(` + names + `)\}`)
	j.run = placeholder.ReplaceAllLiteralString(strings.TrimSpace(run+" "+l.Args), policies.FilesPlaceholder)
	j.env = l.Env
	j.paths, j.exclude = config.convertGlobs(l.Glob), config.convertGlobs(l.Exclude)
	if isWorkingTreeHook(j.hook) {
		j.run = regexp.MustCompile(`'(\{[0-3]\})'`).ReplaceAllString(j.run, `"$1"`)
		j.run = regexp.MustCompile(`\$?\{([0-3])\}`).ReplaceAllStringFunc(j.run, convertArgumentPlaceholder)
		if l.Files == "" { // at these hooks lefthook has no files to match
			j.paths, j.exclude = nil, nil
		}
	}
	switch {
	case l.hasBranchCondition():
		d.recordSkipped(j, "it depends on the branch, and a command runs on every branch that review.exempt does not list")
	case l.isConditional():
		d.recordSkipped(j, "it is off, or runs only under a condition")
	case l.Interactive || l.UseStdin:
		d.recordSkipped(j, "it needs the terminal, or the hook's input")
	case l.Files != "" && l.Files != "git ls-files" && !strings.HasPrefix(l.Files, "git diff"):
		d.recordSkipped(j, "it has a command of its own to choose files")
	case slices.ContainsFunc(l.Exclude, func(glob string) bool { return strings.ContainsAny(glob, `^$(|\`) }):
		d.recordSkipped(j, "its exclude is a regular expression")
	case j.hook == "pre-push" && regexp.MustCompile(`(^|[^$])\{\d\}`).MatchString(j.run):
		d.recordSkipped(j, "it reads what git tells a pre-push hook")
	default:
		d.importJob(j)
	}
}

// convertArgumentPlaceholder converts lefthook's {N} to a shell parameter, and leaves the shell's own ${N} unchanged.
// The parameter is unquoted, because lefthook substitutes text and a job quotes the placeholder itself.
func convertArgumentPlaceholder(placeholder string) string {
	switch {
	case strings.HasPrefix(placeholder, "$"):
		return placeholder
	case placeholder == "{0}":
		return "$@"
	}
	return "$" + placeholder
}

// convertGlobs converts lefthook's globs, which match whole paths and in which * matches a slash by default.
func (config lefthookConfig) convertGlobs(globs []string) []string {
	var converted []string
	for _, glob := range globs {
		dir, base := path.Split(strings.TrimPrefix(glob, "./"))
		if config.GlobMatcher != "doublestar" && strings.HasPrefix(base, "*") && !strings.HasSuffix(dir, "**/") && base != "**" {
			dir += "**/"
		}
		converted = append(converted, normalizeGlob(dir+base))
	}
	return converted
}

// normalizeGlob converts glob, which matches whole paths, to the policy's syntax, where a glob without a slash matches base names.
func normalizeGlob(glob string) string {
	if baseName, isRecursive := strings.CutPrefix(glob, "**/"); isRecursive && !strings.Contains(baseName, "/") {
		return baseName
	}
	if !strings.Contains(glob, "/") && glob != "**" {
		return "/" + glob
	}
	return glob
}
