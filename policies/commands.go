package policies

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sentinel-gate/sentinel/internal/shell"
)

// The placeholders of a command line.
const (
	FilesPlaceholder   = "{files}"
	MessagePlaceholder = "{message}"
)

// ReservedNames are the names of the built-in checks and of the gate's results, which no command may use.
var ReservedNames = []string{
	"patterns", "secrets", "paths", "dependencies", "licenses", "vulnerabilities", "lint", "coverage", "integrity", "complexity",
	"review", "approval", "pre_commit",
}

// Command is a check that runs a shell command.
type Command struct {
	Name    string         `yaml:"name" doc:"The check's name."`
	Run     Script         `yaml:"run" doc:"The shell command. {files} stands for the changed files, and {message} for a file that holds the commit message."`
	Fix     Script         `yaml:"fix" doc:"The shell command that sentinel fix runs on the files."`
	Paths   Globs          `yaml:"paths" doc:"It runs when one of these changes. Default: any file."`
	Exclude Globs          `yaml:"exclude" doc:"Files that it leaves out."`
	Dir     string         `yaml:"dir" doc:"The directory where it runs. It takes only the files below that. Default: the root."`
	Reads   Globs          `yaml:"reads" doc:"All that it reads beside its files and their settings, from the root. Only these are then checked out. Default: the whole tree, unless the tool is known to need less."`
	Stages  []CommandStage `yaml:"stages" doc:"When it runs. Default: commit and push."`
	Format  Format         `yaml:"format" doc:"How its result is read. Default: exit."`
	Timeout Duration       `yaml:"timeout" doc:"How long it may take. Default: 10m."`
	Cache   *bool          `yaml:"cache" doc:"Whether a result is reused for the same files and tools. Default: true."`
}

// CommandStage is a Stage, which for a command may also be CommitMsg or one of WorkingTreeStages.
type CommandStage Stage

// Values implements Enum.
func (CommandStage) Values() []string {
	values := append(Commit.Values(), string(CommitMsg))
	for _, stage := range WorkingTreeStages {
		values = append(values, string(stage))
	}
	return values
}

// The stages at which a command runs in the working tree and checks nothing. Each has the name of its git hook.
const (
	PrepareCommitMsg Stage = "prepare-commit-msg"
	PostCommit       Stage = "post-commit"
	PostCheckout     Stage = "post-checkout"
	PostMerge        Stage = "post-merge"
	PostRewrite      Stage = "post-rewrite"
)

// WorkingTreeStages lists those stages.
var WorkingTreeStages = Stages{PrepareCommitMsg, PostCommit, PostCheckout, PostMerge, PostRewrite}

func (s CommandStage) isWorkingTreeStage() bool { return slices.Contains(WorkingTreeStages, Stage(s)) }

// RunsInWorkingTree reports whether the command runs at WorkingTreeStages, and so is not a check.
func (c Command) RunsInWorkingTree() bool {
	return slices.ContainsFunc(c.Stages, CommandStage.isWorkingTreeStage)
}

// Format is the report format of a command.
type Format string

// The formats.
const (
	FormatExit       Format = "exit"
	FormatLines      Format = "lines" // file:line:col: message
	FormatSARIF      Format = "sarif"
	FormatCheckstyle Format = "checkstyle"
)

// Values implements Enum.
func (Format) Values() []string {
	return []string{string(FormatExit), string(FormatLines), string(FormatSARIF), string(FormatCheckstyle)}
}

// ChecksMessages reports whether the command checks commit messages rather than files.
func (c Command) ChecksMessages() bool { return slices.Contains(c.Stages, CommandStage(CommitMsg)) }

// EffectiveStages returns the command's stages. A commit-msg command also runs at the push stage.
func (c Command) EffectiveStages() Stages {
	if c.Stages == nil {
		return Stages{Commit, Push}
	}
	if c.ChecksMessages() {
		return Stages{CommitMsg, Push}
	}
	var stages Stages
	for _, stage := range c.Stages {
		stages = append(stages, Stage(stage))
	}
	return stages
}

// MatchesFile reports whether file, a path from the repository root, matches Dir, Paths and Exclude.
func (c Command) MatchesFile(file string) bool {
	dir := path.Clean(c.Dir)
	return (dir == "." || strings.HasPrefix(file, dir+"/")) && c.Paths.IncludesPath(file) && !c.Exclude.MatchPath(file)
}

// HasReportFormat is true if the command's output is parsed as findings.
func (c Command) HasReportFormat() bool { return c.Format != "" && c.Format != FormatExit }

// EffectiveTimeout returns Timeout, or its default.
func (c Command) EffectiveTimeout() time.Duration {
	return cmp.Or(time.Duration(c.Timeout), 10*time.Minute)
}

// Validate implements Validator.
func (c Command) Validate() error {
	switch {
	case c.Name == "":
		return errors.New("a command needs a name")
	case !regexp.MustCompile(`^[\pL\pN][\pL\pN_.:-]*$`).MatchString(c.Name):
		return &KeyError{"name", "use letters, digits and - _ . : only, and start with a letter or digit"}
	case slices.Contains(ReservedNames, strings.ToLower(c.Name)):
		return &KeyError{"name", fmt.Sprintf("%q is a built-in check: choose another name", c.Name)}
	case strings.TrimSpace(string(c.Run)) == "":
		return errors.New("a command needs run")
	case !fs.ValidPath(path.Clean(c.Dir)) || strings.Contains(c.Dir, `\`):
		return &KeyError{"dir", "must be a directory of the repository, with / between its names"}
	case c.RunsInWorkingTree():
		return c.validateWorkingTreeKeys()
	case c.Reads != nil && !c.ChecksMessages() && !c.Run.hasPlaceholder(FilesPlaceholder):
		return &KeyError{"reads", "is for a command that takes " + FilesPlaceholder}
	case c.Fix.hasPlaceholder(MessagePlaceholder):
		return &KeyError{"fix", "only run takes " + MessagePlaceholder}
	case !c.ChecksMessages() && c.Run.hasPlaceholder(MessagePlaceholder):
		return &KeyError{"run", MessagePlaceholder + " needs stages: [commit-msg]"}
	case !c.ChecksMessages():
		return nil
	case slices.Contains(c.Stages, CommandStage(Commit)):
		return &KeyError{"stages", "a command checks either files or the message: make it two commands"}
	case c.Run.hasPlaceholder(FilesPlaceholder):
		return &KeyError{"run", "at commit-msg there are no " + FilesPlaceholder + ": use " + MessagePlaceholder}
	case c.Fix != "" || c.HasReportFormat() || len(c.Paths)+len(c.Exclude) > 0:
		return &KeyError{"stages", "a commit-msg command takes no paths, exclude, format or fix"}
	}
	return nil
}

func (c Command) validateWorkingTreeKeys() error {
	switch {
	case slices.ContainsFunc(c.Stages, func(stage CommandStage) bool { return !stage.isWorkingTreeStage() }):
		return &KeyError{"stages", "a command either checks a change or runs in the working tree: make it two commands"}
	case c.Run.hasPlaceholder(FilesPlaceholder):
		return &KeyError{"run", "a command in the working tree gets git's arguments as $1, $2 and $3, and no " + FilesPlaceholder}
	case c.Run.hasPlaceholder(MessagePlaceholder) && !slices.Equal(c.EffectiveStages(), Stages{PrepareCommitMsg}):
		return &KeyError{"run", MessagePlaceholder + " needs stages: [prepare-commit-msg] or [commit-msg]"}
	case c.Fix != "" || c.HasReportFormat() || c.Reads != nil:
		return &KeyError{"stages", "a command in the working tree takes no fix, format or reads"}
	}
	return nil
}

// Commands is the policy's list of commands.
type Commands []Command

// Validate implements Validator.
func (cs Commands) Validate() error {
	isUsed := map[string]bool{}
	for i, c := range cs {
		if isUsed[c.Name] {
			return &KeyError{fmt.Sprintf("[%d].name", i), "two commands have the name " + c.Name}
		}
		isUsed[c.Name] = true
	}
	return nil
}

// Script is a command line for sh, in which FilesWord or MessageWord stands for its arguments.
type Script string

// hasPlaceholder reports whether s contains word other than as a shell variable, such as ${files}.
func (s Script) hasPlaceholder(word string) bool {
	return strings.Count(string(s), word) > strings.Count(string(s), "$"+word)
}

// Validate implements Validator.
func (s Script) Validate() error {
	for _, word := range []string{"{staged_files}", "{push_files}", "{all_files}"} { // lefthook's placeholders
		if s.hasPlaceholder(word) {
			return fmt.Errorf("in place of %s, write %s", word, FilesPlaceholder)
		}
	}
	_, err := s.Parse()
	return err
}

// Parse replaces each placeholder with "$@", so that no file name is parsed as shell text.
func (s Script) Parse() (shell.Script, error) {
	script, err := shell.ReplacePlaceholders(strings.ReplaceAll(string(s), "\r\n", "\n"), FilesPlaceholder, MessagePlaceholder)
	if err != nil {
		return shell.Script{}, fmt.Errorf("not a valid shell command: %w", err)
	}
	for line := range strings.Lines(script.Line) {
		for _, word := range []string{FilesPlaceholder, MessagePlaceholder} {
			if Script(line).hasPlaceholder(word) && !strings.HasPrefix(strings.TrimSpace(line), "#") {
				return script, fmt.Errorf("%s must be a word of its own, not part of a longer or quoted one", word)
			}
		}
	}
	return script, nil
}

// ReplaceMessagePlaceholder replaces MessagePlaceholder with "$1", for a hook whose first argument is the message's file.
func (s Script) ReplaceMessagePlaceholder() Script {
	const variable = "$" + MessagePlaceholder
	return Script(strings.NewReplacer(
		variable, variable, `"`+MessagePlaceholder+`"`, `"$1"`, "'"+MessagePlaceholder+"'", `"$1"`, MessagePlaceholder, `"$1"`,
	).Replace(string(s)))
}
