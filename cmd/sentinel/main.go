// Command sentinel is a Git hooks toolkit and pre-push gate.
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/version"
)

func main() {
	ctx, cancel := context.WithCancelCause(context.Background())
	go func() {
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		<-signals
		signal.Reset() // a second signal ends the process at once
		cancel(errors.New("interrupted"))
	}()
	a := &app{ctx: ctx, stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, openRepo: newRepoOpener(ctx, os.Args[1:])}
	err := run(a, os.Args[1:])
	a.close()
	os.Exit(a.reportError(err))
}

// newRepoOpener returns a function that opens the current directory's repository on its first call, for the command line args.
func newRepoOpener(ctx context.Context, args []string) func() (*git.Repo, error) {
	openRepo := git.Open
	if len(args) > 1 && args[0] == "hook" && args[1] == "pre-commit" {
		openRepo = git.OpenStaged
	}
	return sync.OnceValues(func() (*git.Repo, error) { return openRepo(ctx, "") })
}

func run(a *app, args []string) error {
	if len(args) == 0 {
		args = []string{"--help"}
	} else if args[0] == "help" {
		args = append(slices.Clone(args[1:]), "--help")
	}
	// Hooks run on every commit, so the parser is built only for the requested command.
	availableCommands := listCommands()
	if i := slices.IndexFunc(availableCommands, func(c command) bool { return c.name == args[0] }); i >= 0 {
		availableCommands = availableCommands[i : i+1]
	}
	parser, err := newParser(a, availableCommands)
	if err != nil {
		return err
	}
	parsed, err := parser.Parse(args)
	if err != nil {
		helpCommand := "sentinel --help"
		if len(availableCommands) == 1 {
			helpCommand = "sentinel " + availableCommands[0].name + " --help"
		}
		return problem.Usagef("%w", err).WithNextStep(helpCommand)
	}
	return parsed.Run(a)
}

func newParser(a *app, availableCommands []command) (*kong.Kong, error) {
	var root struct {
		Version kong.VersionFlag `help:"Print the version."`
	}
	options := []kong.Option{
		kong.Name("sentinel"),
		kong.Description("A Git hooks toolkit and pre-push gate. Start with: sentinel install-hook"),
		kong.Vars{"version": "sentinel " + version.Sentinel},
		kong.Writers(a.stdout, a.stderr),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
	}
	for _, c := range availableCommands {
		var tags []string
		if c.group == "" {
			tags = []string{`hidden:""`}
		}
		options = append(options, kong.DynamicCommand(c.name, c.help, c.group, c.flags, tags...))
	}
	return kong.New(&root, options...)
}
