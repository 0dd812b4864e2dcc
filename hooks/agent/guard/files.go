package guard

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/shell"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// agentSettingsFiles can define or disable an agent's hooks. They are relative to a project or a home directory.
const agentSettingsFiles = ".claude/settings.json .claude/settings.local.json .codex/hooks.json .codex/config.toml " +
	".cursor/hooks.json .gemini/settings.json .pi/extensions/sentinel.ts"

const hookNames = "pre-commit pre-merge-commit commit-msg pre-push pre-receive"

// AnalyzeWrite analyses a tool call that modifies or removes the files names.
func (g Guard) AnalyzeWrite(names ...string) Analysis {
	a := g.newAnalyzer()
	a.removeFiles(names...)
	return a.Analysis
}

// AnalyzePatch analyses a patch in the apply_patch or unified diff format.
func (g Guard) AnalyzePatch(patch string) Analysis { return g.AnalyzeWrite(listPatchedFiles(patch)...) }

func listPatchedFiles(patch string) []string {
	var names []string
	for line := range strings.Lines(patch) {
		for _, header := range []string{"*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:", "+++ ", "--- "} {
			if name, ok := strings.CutPrefix(strings.TrimSpace(line), header); ok {
				name, _, _ = strings.Cut(strings.TrimSpace(name), "\t")
				names = append(names, name)
			}
		}
	}
	return names
}

func (a *analyzer) resolvePath(name string) string {
	if filepath.IsAbs(name) || strings.HasPrefix(name, "/") {
		return filepath.Clean(name)
	}
	if relativePath, ok := strings.CutPrefix(name, "~/"); ok {
		return filepath.Join(a.Home, relativePath)
	}
	return filepath.Join(a.shell.Dir, name)
}

func (a *analyzer) pathExists(name string) bool {
	_, err := os.Lstat(a.resolvePath(name))
	return err == nil
}

// expandPaths returns the absolute paths that name can refer to after glob expansion and symlink resolution.
func (a *analyzer) expandPaths(name string) []string {
	paths := []string{a.resolvePath(name)}
	if strings.ContainsAny(name, "*?[") {
		matches, _ := filepath.Glob(paths[0]) // a malformed pattern is a literal name
		if !strings.HasPrefix(filepath.Base(name), ".") {
			matches = slices.DeleteFunc(matches, func(match string) bool { return filepath.Base(match)[0] == '.' })
		}
		paths = append(paths, matches...)
	}
	for _, filePath := range paths {
		if target, err := filepath.EvalSymlinks(filePath); err == nil {
			paths = append(paths, target)
		} else if dir, err := filepath.EvalSymlinks(filepath.Dir(filePath)); err == nil {
			paths = append(paths, filepath.Join(dir, filepath.Base(filePath)))
		}
	}
	return paths
}

// WriteFiles implements shell.Handler. It denies a write to any guarded file in names.
func (a *analyzer) WriteFiles(names ...string) { a.checkPaths(names, classifyFile) }

// removeFiles is WriteFiles for a recursive command: it also denies a directory that contains guarded files.
func (a *analyzer) removeFiles(names ...string) {
	a.WriteFiles(names...)
	a.checkPaths(names, a.classifyDirectory)
}

// checkPaths denies the first of names for which classify returns a rule.
func (a *analyzer) checkPaths(names []string, classify func(filePath string) Rule) {
	for _, name := range names {
		if name == "" || name == os.DevNull || a.Denial != nil {
			continue
		}
		for _, filePath := range a.expandPaths(name) {
			if rule := classify(normalizePath(filePath)); rule != "" {
				a.recordDenial(rule, "a change to", name)
			}
		}
	}
}

// normalizePath returns filePath in lower case with forward slashes, to match on case-insensitive file systems.
func normalizePath(filePath string) string {
	return strings.ToLower(strings.ReplaceAll(filePath, `\`, "/"))
}

// classifyFile returns the rule that a write to the normalized filePath violates, or "".
func classifyFile(filePath string) Rule {
	for file := range strings.FieldsSeq(agentSettingsFiles) {
		if strings.HasSuffix(filePath, "/"+file) {
			return EditsGuard
		}
	}
	segments := strings.Split(filePath, "/")
	if strings.HasSuffix(filePath, "/.gitconfig") || strings.HasSuffix(filePath, "/.config/git/config") || isHookInUnknownDir(segments) {
		return EditsHooks
	}
	gitDirIndex := slices.Index(segments, ".git")
	if gitDirIndex < 0 {
		return ""
	}
	segments = segments[gitDirIndex+1:]
	if text.IsOneOf(wordAt(segments, 0), "modules worktrees") {
		segments = wordsFrom(segments, 2)
	}
	switch entry := wordAt(segments, 0); {
	case text.IsOneOf(entry, "hooks hooks.kept config config.worktree commondir"),
		entry == "sentinel" && containsAnySubstring(wordAt(segments, 1), "hooks redirect"):
		return EditsHooks
	case text.IsOneOf(entry, "sentinel packed-refs reftable"), entry == "refs" && (len(segments) == 1 || segments[1] == "notes"):
		return EditsRecords
	case !shell.IsKnown(entry) && !strings.HasSuffix(entry, ".lock"):
		return Undecided
	}
	return ""
}

// isHookInUnknownDir reports whether segments end in UNKNOWN/HOOK or UNKNOWN/hooks/HOOK, where HOOK is one of hookNames.
func isHookInUnknownDir(segments []string) bool {
	count := len(segments)
	name, parent, grandparent := wordAt(segments, count-1), wordAt(segments, count-2), wordAt(segments, count-3)
	return text.IsOneOf(name, hookNames) && (!shell.IsKnown(parent) || (parent == "hooks" && !shell.IsKnown(grandparent)))
}

// classifyDirectory returns the rule that removing the normalized dirPath violates, or "".
// Only the directories of the project, of its ancestors and of the home directory are guarded.
func (a *analyzer) classifyDirectory(dirPath string) Rule {
	parent, name := path.Split(strings.TrimSuffix(dirPath, "/extensions"))
	isUnrelated := shell.IsKnown(parent) && !strings.HasPrefix(normalizePath(a.Dir)+"/", parent) && parent != normalizePath(a.Home)+"/"
	isGeneratedPath := strings.Contains(parent, "/"+shell.NonOption) && parent != "/"+shell.NonOption+"/" // such as the output of mktemp
	switch {
	case isUnrelated, isGeneratedPath:
		return ""
	case name == ".git":
		return EditsHooks
	case text.IsOneOf(name, ".claude .codex .cursor .gemini .pi"):
		return EditsGuard
	}
	return ""
}

// analyzeFileCommand analyses the programs that modify the files in their arguments.
func (a *analyzer) analyzeFileCommand(name string, args []string, stdin string) {
	switch name {
	case "rm", "rmdir", "unlink", "shred", "trash", "chmod", "chown", "chattr", "setfacl", "remove-item", "del":
		a.removeFiles(slices.DeleteFunc(slices.Clone(args), shell.IsOption)...)
	case "tee", "truncate", "touch", "sponge", "ed", "ex", "vi", "vim", "nvim", "nano", "set-content", "add-content", "out-file":
		a.WriteFiles(slices.DeleteFunc(slices.Clone(args), shell.IsOption)...)
	case "cp", "mv", "ln", "install", "rsync", "move-item", "copy-item", "rename-item":
		a.analyzeCopy(name, parseArguments(args, "-t --target-directory -m -S --exclude"))
	case "sed", "gsed", "perl", "ruby", "yq", "awk", "gawk":
		if parsed := parseArguments(args, "-e -f -i? -M? -I?"); parsed.hasOption("-i --in-place --inplace") {
			a.WriteFiles(parsed.allOperands()...)
		}
	case "dd":
		for _, arg := range args {
			if file, ok := strings.CutPrefix(arg, "of="); ok {
				a.WriteFiles(file)
			}
		}
	case "tar", "unzip":
		if parsed := parseArguments(args, "-C -d -f --directory"); name == "unzip" || parsed.hasOption("-x --extract") {
			a.WriteFiles(parsed.optionValues("-C -d --directory")...)
		}
	case "sqlite3":
		if sql := strings.Join(args, " ") + stdin; containsAnySubstring(sql, "insert update delete drop alter replace") {
			a.WriteFiles(parseArguments(args, "").allOperands()...)
		}
	case "apply_patch", "applypatch", "patch":
		a.WriteFiles(listPatchedFiles(strings.Join(args, "\n") + "\n" + stdin)...)
		a.WriteFiles(wordAt(parseArguments(args, "-p -i -d").allOperands(), 0))
	}
}

func (a *analyzer) analyzeCopy(name string, parsed arguments) {
	sources, target := parsed.allOperands(), parsed.optionValue("-t --target-directory")
	if target == "" && len(sources) > 0 {
		sources, target = sources[:len(sources)-1], sources[len(sources)-1]
	}
	a.WriteFiles(target)
	for _, source := range sources {
		a.WriteFiles(filepath.Join(target, filepath.Base(source)))
	}
	if text.IsOneOf(name, "mv ln move-item rename-item") {
		a.removeFiles(sources...)
	}
}

// predictFindOutput returns symbolic paths for the files that find or ls lists when it is run with args.
func predictFindOutput(args []string) []string {
	name := shell.NonOption
	testIndex := slices.IndexFunc(args, func(arg string) bool { return text.IsOneOf(arg, "-name -iname") })
	if testIndex >= 0 && !text.IsOneOf(wordAt(args, testIndex-1), "! -not") {
		name = wordAt(args, testIndex+1)
	}
	var paths []string
	for _, arg := range args {
		if shell.IsOption(arg) || text.IsOneOf(arg, "( !") {
			if len(paths) > 0 || len(arg) > 3 {
				break
			}
			continue
		}
		paths = append(paths, arg+"/"+name)
	}
	if text.IsOneOf(name, hookNames) {
		paths = append(paths, ".git/hooks/"+name)
	}
	if len(paths) == 0 {
		return []string{"./" + name}
	}
	return paths
}

func (a *analyzer) analyzeFind(args []string) {
	paths := predictFindOutput(args)
	for i := 0; i < len(args); i++ {
		if args[i] == "-delete" {
			a.removeFiles(paths...)
		} else if text.IsOneOf(args[i], "-exec -execdir -ok -okdir") {
			command := args[i+1:]
			if end := slices.IndexFunc(command, func(word string) bool { return text.IsOneOf(word, "; +") }); end >= 0 {
				command = command[:end]
			}
			a.runForEachItem(command, "{}", paths)
			i += len(command)
		}
	}
}
