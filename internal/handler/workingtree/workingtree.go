// Package workingtree handles the hooks that run the landed policy's commands in the working tree. They evaluate nothing.
package workingtree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/sentinel-gate/sentinel/checks/precommit"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/rules"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/policies"
)

// nestingVariable is set for a command, so that the git commands that it runs do not start it again.
const nestingVariable = "SENTINEL_WORKING_TREE_HOOK"

// Request is one invocation of a hook.
type Request struct {
	Stage policies.Stage
	// Args are the arguments from git.
	Args []string
	// IsDelegated is set if the pre-commit framework's own hook also runs for Stage.
	IsDelegated bool
	// Output receives what the commands print, and a line for each one that failed or did not run.
	Output io.Writer
}

// ListEvents returns the working-tree stages for which effective has something to run.
func ListEvents(effective *rules.Rules) []string {
	var events []string
	for _, stage := range policies.WorkingTreeStages {
		if _, hooks := selectFrameworkHooks(effective, stage); len(hooks)+len(selectCommands(effective, stage)) > 0 {
			events = append(events, string(stage))
		}
	}
	return events
}

// LoadEvents returns ListEvents for the default target's rules.
func LoadEvents(ctx context.Context, env session.Env) ([]string, error) {
	effective, err := loadRules(ctx, env)
	if err != nil {
		return nil, err
	}
	return ListEvents(effective), nil
}

func loadRules(ctx context.Context, env session.Env) (*rules.Rules, error) {
	opened, err := env.Open(ctx, session.Options{})
	if err != nil {
		return nil, err
	}
	return opened.Resolver.LoadDefaultRules(ctx)
}

// selectCommands returns the commands for stage. Under IsBootstrap the policy is the branch's own, so there are none.
func selectCommands(effective *rules.Rules, stage policies.Stage) []policies.Command {
	return slices.DeleteFunc(slices.Clone(effective.Policy.Commands), func(command policies.Command) bool {
		return effective.IsBootstrap || !slices.Contains(command.EffectiveStages(), stage)
	})
}

// Run runs the commands for request.Stage in the policy's order, and then the pre-commit framework's hooks.
// A command that fails is reported, and is not an error.
func Run(ctx context.Context, env session.Env, request Request) error {
	if os.Getenv(nestingVariable) != "" || env.Repo.WorkTree == "" {
		return nil
	}
	effective, err := loadRules(ctx, env)
	if err != nil {
		return err
	}
	if request.Stage == policies.PrepareCommitMsg && len(request.Args) > 0 { // a command's dir may differ from git's
		messagePath, err := filepath.Abs(request.Args[0])
		if err != nil {
			return err
		}
		request.Args = append([]string{messagePath}, request.Args[1:]...)
	}
	e := newExecutor(ctx, env.Repo, effective, request)
	for _, command := range selectCommands(effective, request.Stage) {
		if err := e.runCommand(ctx, command); err != nil {
			e.report(command.Name, err)
		}
	}
	if err := e.runFrameworkHooks(ctx); err != nil {
		e.report(precommit.Name, err)
	}
	return context.Cause(ctx)
}

// executor runs the commands of one Request.
type executor struct {
	Request
	repo  *git.Repo
	rules *rules.Rules
	// readIndex returns the files that git has checked out. After a squash merge or a checkout of paths they differ from HEAD's.
	readIndex func() (git.Files, error)
}

func newExecutor(ctx context.Context, repo *git.Repo, effective *rules.Rules, request Request) *executor {
	readIndex := sync.OnceValues(func() (git.Files, error) {
		tree, err := resolveTree(repo, "HEAD")
		if err != nil {
			return git.Files{}, err
		}
		diff, err := repo.DiffIndex(ctx, tree)
		if err != nil {
			return git.Files{}, err
		}
		return repo.Files(tree).WithDiff(diff), nil
	})
	return &executor{Request: request, repo: repo, rules: effective, readIndex: readIndex}
}

func (e *executor) report(name string, err error) {
	fmt.Fprintf(e.Output, "sentinel: %s at %s: %s\n", name, e.Stage, text.SanitizeLine(err.Error()))
}

func (e *executor) runCommand(ctx context.Context, command policies.Command) error {
	if len(command.Paths)+len(command.Exclude) > 0 {
		diff, err := e.listChangedFiles(ctx)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(diff, func(file git.FileDiff) bool {
			return command.MatchesFile(file.Path) || command.MatchesFile(file.OldPath)
		}) {
			return nil
		}
	}
	script, err := command.Run.ReplaceMessagePlaceholder().Parse()
	if err != nil {
		return err
	}
	if err := e.requireLandedScripts(script.Line, command.Dir); err != nil {
		return err
	}
	return e.runShell(ctx, script.Line, command)
}

// listChangedFiles returns the files that the git command changed, or is about to commit.
func (e *executor) listChangedFiles(ctx context.Context) ([]git.FileDiff, error) {
	previousRevision := "HEAD"
	switch {
	case e.Stage == policies.PostCommit:
		previousRevision = "HEAD^"
	case e.Stage == policies.PostMerge && !slices.Equal(e.Args, []string{"1"}): // 1 is a squash, which does not move HEAD
		previousRevision = "ORIG_HEAD"
	case e.Stage == policies.PostRewrite && slices.Equal(e.Args, []string{"amend"}):
		previousRevision = "HEAD@{1}"
	case e.Stage == policies.PostRewrite:
		previousRevision = "ORIG_HEAD"
	case e.Stage == policies.PostCheckout && len(e.Args) > 0:
		previousRevision = e.Args[0]
	}
	previousTree, err := resolveTree(e.repo, previousRevision)
	if err != nil {
		return nil, err
	}
	if previousRevision == "HEAD" {
		return e.repo.DiffIndex(ctx, previousTree)
	}
	currentTree, err := resolveTree(e.repo, "HEAD")
	if err != nil {
		return nil, err
	}
	return e.repo.ListChangedEntries(ctx, previousTree, currentTree)
}

// resolveTree returns the tree of revision, or the empty tree if there is no such commit, as before the first one.
func resolveTree(repo *git.Repo, revision string) (git.ID, error) {
	tree, err := repo.Lookup(revision + "^{tree}")
	if err != nil {
		return "", err
	}
	return cmp.Or(tree, repo.EmptyTree()), nil
}

// runShell runs line in command.Dir with the hook's arguments, the user's environment and the terminal.
func (e *executor) runShell(ctx context.Context, line string, command policies.Command) error {
	shellPath := toolchain.FindProgram("sh")
	if shellPath == "" {
		return errors.New("sh is not on PATH")
	}
	searchPath, err := e.listSearchPath(command.Dir)
	if err != nil {
		return err
	}
	exitStatus, err := proc.Tool{
		Path:       shellPath,
		Args:       append([]string{"-c", line, command.Name}, e.Args...),
		Dir:        filepath.Join(e.repo.WorkTree, filepath.FromSlash(command.Dir)),
		BaseEnv:    os.Environ(),
		Env:        []string{nestingVariable + "=1", "PATH=" + strings.Join(searchPath, string(filepath.ListSeparator))},
		Stdout:     e.Output,
		Stderr:     e.Output,
		Timeout:    command.EffectiveTimeout(),
		Foreground: true,
	}.Run(ctx)
	if err != nil {
		return err
	}
	if exitStatus != 0 {
		return fmt.Errorf("ended with status %d", exitStatus)
	}
	return nil
}

// listSearchPath returns PATH, after each node_modules/.bin at or above dir that the branch does not supply.
func (e *executor) listSearchPath(dir string) ([]string, error) {
	var dirs []string
	for _, ancestor := range toolchain.ListAncestors(dir) {
		modules := path.Join(ancestor, "node_modules")
		if _, err := os.Stat(filepath.Join(e.repo.WorkTree, modules)); err != nil {
			continue
		}
		isLanded, err := e.isLanded(modules)
		if err != nil {
			return nil, err
		}
		if isLanded {
			dirs = append(dirs, filepath.Join(e.repo.WorkTree, modules, ".bin"))
		}
	}
	return append(dirs, filepath.SplitList(os.Getenv("PATH"))...), nil
}
