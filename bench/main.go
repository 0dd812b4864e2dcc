// Command bench compares the run time of git commands under Sentinel and under its peers.
//
// To add a row, write a function that returns its cases, and add it to rows.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

// benchmarkRow is one workload that Sentinel and its peers all run.
type benchmarkRow struct {
	name, description string
	runCount          int
	// targetRatio is the minimum ratio of the first peer's overhead to Sentinel's. In a row without peers it is 0,
	// or the negated maximum ratio of a command's time to the first case's.
	targetRatio float64
	// setup returns the cases in this order: git without hooks, Sentinel, the peers.
	setup func(*benchmarkRun) []*benchmarkCase
}

var rows = []benchmarkRow{
	{"commit", "commit one file in a repository of 700", 40, 4, newSmallCommitSetup(generateEdit)},
	{"commit-generic", "the same, with a line that needs the generic secret rule", 40, 2, newSmallCommitSetup(generateKeywordEdit)},
	{"commit-large", "commit one file in a repository of 100,000", 15, 8, setUpLargeCommit},
	{"command", "commit one file through a formatter's check, in a repository of 700", 40, 2, newCommandSetup(700, 15)},
	{"command-large", "the same, in a repository of 100,000", 11, 2, newCommandSetup(100_000, 1)},
	{"eslint", "commit one file through eslint, in a repository of 700", 15, 1, newESLintSetup(coreRules, 700, commitCommand)},
	{"eslint-push", "commit and push it", 15, 2, newESLintSetup(coreRules, 700, commitCommand, pushCommand)},
	{"eslint-large", "commit and push it in a repository of 100,000", 7, 2, newESLintSetup(coreRules, 100_000, commitCommand, pushCommand)},
	{"eslint-imports", "commit and push one file of 700, under rules that read its imports", 9, 2,
		newESLintSetup(importRules, 700, commitCommand, pushCommand)},
	{"eslint-imports-large", "the same, in a repository of 100,000", 5, 2, newESLintSetup(importRules, 100_000, commitCommand, pushCommand)},
	{"eslint-typed-commit", "commit one file of 700, under rules that read types", 7, 1, newESLintSetup(typedRules, 700, commitCommand)},
	{"eslint-typed", "commit and push it", 5, 2, newESLintSetup(typedRules, 700, commitCommand, pushCommand)},
	{"eslint-typed-large", "the same, in a repository of 100,000", 3, 2, newESLintSetup(typedRules, 100_000, commitCommand, pushCommand)},
	{"policy", "commit through paths and dependencies, in a repository of 700", 40, 2, newPolicySetup(700)},
	{"policy-large", "the same, in a repository of 100,000", 11, 2, newPolicySetup(100_000)},
	{"govulncheck", "push an edit to one of 80 packages through govulncheck", 5, 2, newGovulncheckSetup(80, false)},
	{"govulncheck-large", "the same, with 800 packages", 3, 2, newGovulncheckSetup(800, false)},
	{"govulncheck-calls", "with 80 packages, of which one imports a flawed package", 5, 1, newGovulncheckSetup(80, true)},
	{"suite", "push an edit through a JavaScript test suite of 700 files", 5, 1, newSuiteSetup(700)},
	{"suite-large", "the same, in a repository of 100,000", 3, 1, newSuiteSetup(100_000)},
	{"history", "push 1,000 commits, scanned for secrets", 7, 2, newHistorySetup(1000)},
	{"edit", "commit and push an edit to one of 80 packages, warm", 5, 2, setUpEditAndPush},
	{"passed", "push a tree that has already passed", 5, 10, setUpPassedPush},
	{"cold", "push the same edit with empty caches", 1, 1, setUpColdPush},
	{"document-large", "push an edit to a document, in a Go module of 100,000 files", 11, 2, newDocumentSetup(100_000)},
	{"status", "query the review status, with records of 10,000 past changes", 40, -10, setUpStatus},
	{"review", "each command from check to merge, with 10 past changes", 7, 0, newReviewSetup(700, 10, addOneEdit)},
	{"review-large", "the same, with 10,000", 3, 0, newReviewSetup(700, 10_000, addOneEdit)},
	{"review-files", "the same, in a repository of 100,000 files", 3, 0, newReviewSetup(100_000, 10, addOneEdit)},
	{"review-wide", "the same, for a change that adds 100,000 files", 1, 0, newReviewSetup(700, 10, newFilesChange(100_000))},
	{"review-commits", "the same, for a change of 10,000 commits", 1, 0, newReviewSetup(700, 10, newCommitsChange(10_000))},
	{"review-refs", "the same, for a change that is pushed with 500 other refs", 1, 0, newReviewSetup(700, 10, newRefsChange(500))},
	{"review-file", "the same, for a file of 50 MB", 1, 0, newReviewSetup(700, 10, newLargeFileChange(50e6, "\n"))},
	{"review-line", "the same, for a line of 5 MB", 3, 0, newReviewSetup(700, 10, newLargeFileChange(5e6, " "))},
	{"workflow", "run a workflow whose steps do nothing, in a repository of 700", 5, 0, setUpWorkflows},
	{"history-large", "push 10,000 commits, scanned for secrets", 3, 2, newHistorySetup(10_000)},
	{"refs", "push 500 refs", 3, 2, setUpManyRefs},
	{"large-file", "commit a file of 50 MB", 3, 2, newLargeFileSetup(50e6, false)},
	{"long-line", "commit a line of 5 MB", 3, 2, newLargeFileSetup(5e6, true)},
}

type commandOptions struct {
	rowNames, peersDirectory, sentinel, clonePath, packageDirectory string
	runCount                                                        int
	seed                                                            uint64
	keepRepositories                                                bool
}

func main() {
	var options commandOptions
	var rowNames []string
	for _, row := range rows {
		rowNames = append(rowNames, row.name)
	}
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.StringVar(&options.rowNames, "row", strings.Join(rowNames, ","), "the rows to run")
	flags.IntVar(&options.runCount, "runs", 0, "timed runs of each command (default: the row's own number)")
	flags.Uint64Var(&options.seed, "seed", 1, "the seed of the generated repositories")
	flags.StringVar(&options.peersDirectory, "peers", os.Getenv("BENCH_PEERS"),
		"the `directory` in which the peers are installed (default $BENCH_PEERS, or one in the user's cache)")
	flags.StringVar(&options.sentinel, "sentinel", "", "the `binary` to time (default: build this checkout)")
	flags.StringVar(&options.clonePath, "clone", "", "an existing `repository` to copy in place of the generated ones; it is only read")
	flags.StringVar(&options.packageDirectory, "package", "",
		"with -clone, the `directory` of the Go package that the rows edit and passed change")
	flags.BoolVar(&options.keepRepositories, "keep", false, "keep the repositories afterwards")
	_ = flags.Parse(os.Args[1:]) // ExitOnError exits instead of returning an error
	for name := range strings.SplitSeq(options.rowNames, ",") {
		if !slices.Contains(rowNames, name) {
			fmt.Fprintf(os.Stderr, "bench: unknown row %q; the rows are %s\n", name, strings.Join(rowNames, ", "))
			os.Exit(2)
		}
	}
	if err := runRows(options); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func runRows(options commandOptions) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	root, err := os.MkdirTemp("", "sentinel-bench-")
	if err != nil {
		return err
	}
	if options.keepRepositories {
		fmt.Println("Repositories are in", root)
	} else {
		defer func() { _ = os.RemoveAll(root) }()
	}
	b := &benchmarkRun{commandOptions: options, ctx: ctx, root: root, tools: map[string]string{}}
	if err := catchStepError(func() {
		b.setUpEnvironment()
		gitVersion := b.newRunner(root).runGit("version")
		fmt.Printf("%s/%s, %d cores, %s, %s, seed %d\n",
			runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), gitVersion, options.seed)
	}); err != nil {
		return err
	}
	var failures []error
	for _, row := range rows {
		if !slices.Contains(strings.Split(options.rowNames, ","), row.name) || ctx.Err() != nil {
			continue
		}
		fmt.Printf("\n%s: %s\n", row.name, row.description)
		if options.clonePath != "" {
			fmt.Printf("  (on %s instead)\n", options.clonePath)
		}
		if err := catchStepError(func() {
			b.createRowDirectory(row.name)
			cases := row.setup(b)
			measureRow(row, cases, cmp.Or(max(options.runCount, 0), row.runCount))
			printReport(os.Stdout, row, cases)
		}); err != nil {
			fmt.Println("  failed")
			failures = append(failures, fmt.Errorf("%s: %w", row.name, err))
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return errors.Join(failures...)
}
