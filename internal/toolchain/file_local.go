package toolchain

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/shell"
	"github.com/sentinel-gate/sentinel/policies/tools"
)

// fileLocalScript is a command line that starts only text utilities and tools with a file_local section.
// Unless their settings name other files, it gives the same result in a partial snapshot as in a full one.
type fileLocalScript struct {
	specs []*Spec
	// arguments are the words that could name a file.
	arguments []string
}

// analyzeFileLocalScript returns nil unless every call in line is known to be file-local.
func analyzeFileLocalScript(line string) *fileLocalScript {
	calls, ok := shell.ListCalls(line)
	if !ok {
		return nil
	}
	script := &fileLocalScript{}
	for _, call := range calls {
		if !script.addCall(call) {
			return nil
		}
	}
	return script
}

// addCall records the tool and the arguments of call, and reports whether it is file-local.
func (s *fileLocalScript) addCall(call shell.Call) bool {
	if len(call.AssignedVariables) > 0 { // an upper-case variable may configure a tool
		hasUpperCase := func(name string) bool { return name != strings.ToLower(name) }
		return len(call.Words) == 0 && !slices.ContainsFunc(call.AssignedVariables, hasUpperCase)
	}
	var words []string
	isLiteral, takesFiles := true, false
	for i, word := range call.Words {
		isLiteral = isLiteral && (word.IsLiteral || word.IsArguments)
		takesFiles = takesFiles || word.IsArguments
		if !word.IsArguments || i == 0 {
			words = append(words, word.Text)
		}
	}
	args := words[1:]
	switch words[0] {
	case "echo", "printf", "exit", "true", "false", ":":
		return true
	case "test", "[":
		isFileTest := func(word string) bool { return len(word) == 2 && word[0] == '-' && word != "-z" && word != "-n" }
		return !slices.ContainsFunc(args, isFileTest)
	case "set":
		isOtherOption := func(word string) bool { return strings.Trim(word, "-eux") != "" || word == "--" }
		return isLiteral && !slices.ContainsFunc(args, isOtherOption)
	case "cat", "cut", "egrep", "grep", "head", "tail", "tee", "tr", "wc":
		s.arguments = append(s.arguments, args...)
		readsOtherFiles := regexp.MustCompile(`^-([a-zA-Z]*[rRdf]|-[rdf]|-exclude-f)`)
		return isLiteral && !slices.ContainsFunc(args, readsOtherFiles.MatchString)
	}
	return isLiteral && takesFiles && s.addTool(shell.TrimPackageRunner(words))
}

// addTool records the tool that words start, and reports whether its definition, arguments and variables make it file-local.
func (s *fileLocalScript) addTool(words []string) bool {
	if len(words) == 0 {
		return false
	}
	program, _, _ := strings.Cut(words[0], "@")
	args := words[1:]
	spec := tools.Lookup(program)
	if spec == nil || spec.FileLocal == nil {
		return false
	}
	if subcommand := spec.FileLocal.Subcommand; subcommand != "" && (len(args) == 0 || args[0] != subcommand) {
		return false
	}
	s.specs = append(s.specs, spec)
	s.arguments = append(s.arguments, args...)
	isToolVariable := func(variable string) bool { return strings.HasPrefix(variable, strings.ToUpper(program)+"_") }
	mayBePath := func(word string) bool { return strings.ContainsAny(word, "./*") }
	if slices.ContainsFunc(os.Environ(), isToolVariable) || slices.ContainsFunc(args, mayBePath) {
		return false
	}
	return spec.FileLocal.Unless == "" || !regexp.MustCompile(spec.FileLocal.Unless).MatchString(strings.Join(words, " "))
}

// readsOnly reports whether entries are all that the script, started in dir, can read of tree.
func (s *fileLocalScript) readsOnly(tree git.Files, dir string, entries []git.Entry) bool {
	for _, argument := range s.arguments {
		firstElement, _, _ := strings.Cut(path.Clean(trimOptionName(argument)), "/")
		if firstElement == "" || firstElement == "." { // an absolute path, or a pattern
			continue
		}
		if firstElement == ".." {
			return false
		}
		if namedFiles, err := tree.ListRecursive(path.Join(dir, firstElement)); err != nil || len(namedFiles) > 0 {
			return false
		}
	}
	return !slices.ContainsFunc(entries, func(entry git.Entry) bool {
		needsFullTree := s.compileSettingsTest(path.Base(entry.Path), entries)
		if needsFullTree == nil {
			return false
		}
		settings, err := tree.Read(entry.Path)
		return err != nil || entry.Mode == git.ModeSymlink || needsFullTree(string(settings))
	})
}

// compileSettingsTest returns a function that reports whether the content of the file baseName makes
// a partial snapshot of entries insufficient. It returns nil for a file that is not a setting of the script's tools.
func (s *fileLocalScript) compileSettingsTest(baseName string, entries []git.Entry) func(settings string) bool {
	if baseName == ".gitattributes" {
		return func(attributes string) bool { return hasContentConversion(attributes, entries) }
	}
	isManifest := slices.Contains([]string{"package.json", "package.yaml", "pyproject.toml", "setup.cfg"}, baseName)
	var patterns []string
	for _, spec := range s.specs {
		isToolSettings := strings.Contains(baseName, spec.Program) && isSettingsFile(baseName) ||
			tools.MatchPathSuffix(spec.ListConfigGlobs(), baseName)
		if isToolSettings {
			patterns = append(patterns, `\./|\b(plugins|import|require)\b`)
		}
		if spec.FileLocal.Unless != "" && (isToolSettings || isManifest) {
			patterns = append(patterns, spec.FileLocal.Unless)
		}
	}
	if patterns == nil {
		return nil
	}
	return regexp.MustCompile(strings.Join(patterns, "|")).MatchString
}

// hasContentConversion reports whether attributes may make a checkout of one of files differ from its blob.
func hasContentConversion(attributes string, files []git.Entry) bool {
	conversions := []string{"filter=", "eol=crlf", "encoding=", "ident"}
	for line := range strings.Lines(attributes) {
		if !slices.ContainsFunc(conversions, func(conversion string) bool { return strings.Contains(line, conversion) }) {
			continue
		}
		suffix, isSuffixPattern := strings.CutPrefix(strings.ToLower(strings.Fields(line)[0]), "*")
		hasSuffix := func(file git.Entry) bool { return strings.HasSuffix(strings.ToLower(file.Path), suffix) }
		if !isSuffixPattern || strings.ContainsAny(suffix, `*?[\/`) || slices.ContainsFunc(files, hasSuffix) {
			return true
		}
	}
	return false
}
