package toolchain

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
)

// Linter adapts one tool to the lint driver. It selects units, resolves configuration and runs the tool.
// The driver owns snapshots, the cache, the choice of configuration, the base run, matching and scope.
// A Linter is used by one goroutine.
type Linter interface {
	// IsAffectedBy reports whether the change to file can alter the tool's findings. It starts no process.
	IsAffectedBy(file git.FileDiff) bool
	// ListUnits returns the units that selection describes.
	ListUnits(ctx context.Context, selection Selection) ([]Unit, error)
	// FormatUnits describes units for a summary, such as "2 packages".
	FormatUnits(units []Unit) string
	// FindConfig returns the configuration that LintEnvironment.ConfigSource has for the files in dir, or nil.
	FindConfig(dir string) (*Config, error)
	// HashInputs returns each value that LintReport.InputHash can have for unit in revision.
	// A hash covers the installed tool and the files that it reads, except for the Config.
	HashInputs(ctx context.Context, revision *Revision, unit Unit) ([]string, error)
	// Lint runs the tool, and returns one report for each of request.Units.
	Lint(ctx context.Context, request LintRequest) ([]LintReport, error)
	// Fix returns the tool's automatic fixes to the files of request.Units.
	Fix(ctx context.Context, request LintRequest) ([]Edit, error)
}

// LintEnvironment is the input from which a Linter is constructed.
type LintEnvironment struct {
	*checks.Input
	// Head is the revision that is checked or fixed.
	Head *Revision
	// ConfigSource is the tree from which the tool's configuration is read.
	ConfigSource git.Files
	// Warn reports a fix that was not applied.
	Warn func(message string)
}

// Revision is one side of a change.
type Revision struct {
	git.Files
	// ResolveTree returns the tree's id. For staged content the first call starts a process.
	ResolveTree func() (git.ID, error)
}

// NewRevision returns the revision of a stored tree.
func NewRevision(repo *git.Repo, tree git.ID) *Revision {
	return &Revision{Files: repo.Files(tree), ResolveTree: func() (git.ID, error) { return tree, nil }}
}

// SelectionMode says how far a Selection extends beyond its files.
type SelectionMode int

// The selection modes.
const (
	SelectFiles      SelectionMode = iota // the units that contain Selection.Files
	SelectDependents                      // also the units whose findings the change can alter
	SelectAll                             // every unit of the revision
)

// Selection describes the units to lint.
type Selection struct {
	Revision *Revision
	Mode     SelectionMode
	// Files has no duplicate paths. An entry's ID is empty if Revision has no such file.
	Files []git.Entry
	// IsBase is set when the units are linted only to identify pre-existing findings.
	IsBase bool
	// Lint runs the tool through the driver's cache, for a linter that derives dependents from its reports.
	Lint func(ctx context.Context, revision *Revision, units []Unit) ([]LintReport, error)
}

// Config is the configuration of a tool for one directory.
type Config struct {
	// Dir is the directory that the configuration applies to, with its subdirectories.
	Dir string
	// Files are written to the snapshot, in place of the revision's versions.
	Files []git.Entry
	// Globs match the base names of the files that the tool would discover. The driver deletes
	// those that are not in Files from the directories of a unit and their ancestors.
	Globs []string
	// Sections maps the base name of a shared file, such as pyproject.toml, to the tool's sections in it.
	// The driver replaces them with those in SharedFiles, which maps paths to text, or deletes them.
	Sections    map[string][]string
	SharedFiles map[string]string
	// IsRecursive extends the deletions to every directory below Dir.
	IsRecursive bool
	// IsDefault is set when Sentinel supplies the configuration, because the source has none.
	IsDefault bool
	// Hash identifies the content of the configuration.
	Hash string
}

// ResolveLink returns entry with the mode and content of the file that its symbolic links lead to in files.
func ResolveLink(repo *git.Repo, files git.Files, entry git.Entry) (git.Entry, error) {
	const maxDepth = 8
	resolved := entry
	for depth := 0; resolved.Mode == git.ModeSymlink && depth < maxDepth; depth++ {
		link, err := repo.Read(string(resolved.ID))
		if err != nil {
			return git.Entry{}, err
		}
		resolved, err = files.FindEntry(path.Join(path.Dir(resolved.Path), string(link.Data)))
		if err != nil {
			return git.Entry{}, err
		}
	}
	if !resolved.Mode.IsRegular() {
		return git.Entry{}, fmt.Errorf("%s is a link that leads to no file in the repository", entry.Path)
	}
	resolved.Path = entry.Path
	return resolved, nil
}

// LintRequest asks a Linter to process units of one revision.
type LintRequest struct {
	LintWorkspace
	Revision *Revision
	Units    []Unit
	// IsBase is set when Revision is not the head.
	IsBase bool
	// Baseline is the revision that findings will be compared with, or nil.
	Baseline *Revision
	// FixedContent maps paths to their content after earlier fixes. Checkout writes it to the snapshot.
	FixedContent map[string]string
}

// LintWorkspace is the driver's service to a running Linter.
type LintWorkspace interface {
	// Checkout fills and returns a snapshot, which is valid until the next call. Its Run method
	// starts a tool without the user's credentials.
	Checkout(ctx context.Context, checkout Checkout) (*snapshot.Snapshot, error)
	// IsCached reports whether the driver has a report for unit in revision.
	IsCached(ctx context.Context, revision *Revision, unit Unit) bool
}

// Checkout describes the content of a snapshot.
type Checkout struct {
	// SnapshotName selects the directory. Each tool has its own, so that tools can run concurrently.
	SnapshotName string
	// SkipNodeModules saves copying node_modules for a tool that does not read it.
	SkipNodeModules bool
	Revision        *Revision
	// Units are those whose Config replaces the revision's configuration files.
	Units []Unit
	// IsPartial restricts the snapshot to PartialFiles and the configuration.
	IsPartial    bool
	PartialFiles []git.Entry
	// ExternalPaths are ignored paths of the working tree that the tool needs.
	ExternalPaths []string
	// SeparatesModTimes delays the checkout until the second in which the previous one ended has passed.
	SeparatesModTimes bool
}

// LintReport is a tool's result for one unit.
type LintReport struct {
	Unit     Unit `json:"-"`
	Findings []LintFinding
	// Notices are about the run, such as a file that was not checked. They are not compared with the base.
	Notices []checks.Finding
	// InputHash is the value of Linter.HashInputs for which the report is valid. Empty disables caching.
	InputHash string `json:"-"`
	// IsSpeculative marks an additional report that was not requested. It is only cached.
	IsSpeculative bool `json:"-"`
	// IsIgnored is set when the tool's configuration excludes the unit.
	IsIgnored bool
	// ReadsOtherFiles is set when the findings can change although the unit does not.
	ReadsOtherFiles bool
	// ExitStatus is set by a tool whose status is the only evidence that its report is complete.
	ExitStatus int
	// BuildError is set when the unit does not compile or parse, so that its other findings are unknown.
	BuildError *BuildError `json:"-"`
}

// LintFinding is a finding and whether Linter.Fix can remove it.
type LintFinding struct {
	checks.Finding
	IsFixable bool
}

// BuildError describes a unit that could not be analysed. Its errors are the report's findings with Failure set.
type BuildError struct {
	// Message is reported if the errors are pre-existing. If it is empty, they are only counted.
	Message string
	// Remedy, if set, replaces the advice to list the unit under lint.exclude.
	Remedy string
	// IsEdited is set when the change edits the unit.
	IsEdited bool
	// MayBeCausedByConfig is set when another configuration, such as one with a different parser, could analyse the unit.
	MayBeCausedByConfig bool
	// IgnoredFilesHint and UntrackedFilesHint name files that the snapshot omits and that could be the cause.
	IgnoredFilesHint, UntrackedFilesHint string
}

// RunError is the failure of a tool to produce a report. On the base, the driver treats it as an unknown result.
type RunError struct {
	Err error
	// IsInconclusive is set when the tool ran, but its output proves nothing.
	IsInconclusive bool
	// IsConfigUnusable allows the driver to use the change's configuration in place of the target's.
	IsConfigUnusable bool
}

func (e *RunError) Error() string { return e.Err.Error() }
func (e *RunError) Unwrap() error { return e.Err }

// AsRunError returns the RunError that err wraps, or nil.
func AsRunError(err error) *RunError {
	runErr, _ := errors.AsType[*RunError](err)
	return runErr
}

// DetectFullDisk returns an error if the output of a failed run of the tool name reports a full disk.
// The error is not a RunError, so that it also blocks when it occurs on the base.
func DetectFullDisk(name, output string) error {
	for line := range strings.Lines(output) {
		lowerCase := strings.ToLower(line)
		isInLine := func(message string) bool { return strings.Contains(lowerCase, message) }
		if slices.ContainsFunc([]string{"no space left on device", "disk quota exceeded", "not enough space on the disk"}, isInLine) {
			return problem.Blockedf("%s could not run, because %s\n%s", name, DiskFull, strings.TrimSpace(line)).
				WithNextStep("free space for the temporary and cache directories, then try again")
		}
	}
	return nil
}

// Edit is the content of a file before and after a fix.
type Edit struct{ Path, Before, After string }

// ListRegularFiles returns the regular files of the selection, or of the whole revision for SelectAll.
func (s Selection) ListRegularFiles() ([]git.Entry, error) {
	entries := s.Files
	if s.Mode == SelectAll {
		var err error
		entries, err = s.Revision.ListRecursive(".")
		if err != nil {
			return nil, err
		}
	}
	var files []git.Entry
	for _, entry := range entries {
		if entry.ID != "" && entry.Mode.IsRegular() {
			files = append(files, entry)
		}
	}
	return files, nil
}
