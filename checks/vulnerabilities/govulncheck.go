package vulnerabilities

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/internal/toolchain/golang/gocode"
	"github.com/sentinel-gate/sentinel/internal/version"
	"github.com/sentinel-gate/sentinel/policies"
)

const stdlib = "stdlib"

var errCannotLoad = errors.New("govulncheck could not load the packages")

// exposure is the most direct use that a module makes of one vulnerability.
type exposure struct {
	ID, Summary                   string
	Module, Version, FixedVersion string
	Reachability                  policies.Reachability
	// Symbol is the vulnerable symbol, and Path and Line are the call site in the module. They are set only if it is called.
	Symbol, Path string
	Line         int
	// Revision changes when the advisory's list of affected versions and symbols changes.
	Revision string
}

// scanner runs govulncheck in a snapshot.
type scanner struct {
	*gocode.Workspace
	input   *checks.Input
	program string
	// fingerprint covers every input of a scan except the tree and a remote database.
	fingerprint string
	// databaseURL is empty for govulncheck's default database, and until exportDatabase has run.
	databaseURL string
}

// FindGovulncheck returns the path of govulncheck.
func FindGovulncheck() (string, error) {
	if program := toolchain.FindProgram("govulncheck"); program != "" {
		return program, nil
	}
	return "", problem.Blockedf("govulncheck is not installed").WithNextStep("go install golang.org/x/vuln/cmd/govulncheck@" + version.Govulncheck)
}

func newScanner(ctx context.Context, input *checks.Input) (*scanner, error) {
	options := snapshot.Options{Purpose: "vulnerabilities", SkipNodeModules: true, Policy: input.Policy, Progress: input.Progress}
	workspace, err := gocode.NewWorkspace(ctx, input.Repo, options)
	if err != nil {
		return nil, err
	}
	program, err := FindGovulncheck()
	if err != nil {
		return nil, err
	}
	policy := input.Policy.Vulnerabilities
	created := &scanner{Workspace: workspace, input: input, program: program}
	created.fingerprint = fmt.Sprintf("%s %s %q %q", workspace.EnvironmentHash, cache.FingerprintFile(program), policy.Database, policy.Ignore)
	if policy.HasDatabaseURL() {
		created.databaseURL = policy.Database
	} else if policy.Database != "" {
		files, err := input.Rules.ListRecursive(policy.Database)
		if err != nil || len(files) == 0 {
			return nil, errors.Join(err, problem.Blockedf("the target has no vulnerability database at %s", policy.Database).
				WithNextStep("land the database first, or correct vulnerabilities.database in "+policies.File))
		}
		created.fingerprint += fmt.Sprint(files)
	}
	return created, nil
}

// exportDatabase writes the target's copy of the database to a temporary directory and sets s.databaseURL.
// The change's copy is not used, because the change could remove advisories from it.
func (s *scanner) exportDatabase() error {
	databasePath := s.input.Policy.Vulnerabilities.Database
	outputDirectory, err := s.input.Repo.CreateTempDir()
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(outputDirectory)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	files, err := s.input.Rules.ListRecursive(databasePath)
	if err != nil {
		return err
	}
	for _, file := range files {
		if path.Ext(file.Path) != ".json" {
			continue
		}
		object, err := s.input.Repo.Read(string(file.ID))
		if err != nil {
			return err
		}
		if err := errors.Join(root.MkdirAll(path.Dir(file.Path), 0o700), root.WriteFile(file.Path, object.Data, 0o600)); err != nil {
			return err
		}
	}
	s.databaseURL = (&url.URL{Scheme: "file", Path: path.Join("/", filepath.ToSlash(outputDirectory), databasePath)}).String()
	return nil
}

// runGovulncheck scans the entire module of pkg. level must be Imported or Called, because -scan=module accepts no package pattern.
func (s *scanner) runGovulncheck(ctx context.Context, pkg *gocode.Package, level policies.Reachability) ([]exposure, error) {
	policy := s.input.Policy.Vulnerabilities
	manifest := path.Join(pkg.Module.Dir, "go.mod")
	s.input.Progress("checking " + manifest)
	if err := s.CheckoutPackage(ctx, pkg); err != nil {
		return nil, err
	}
	if s.databaseURL == "" && policy.Database != "" {
		if err := s.exportDatabase(); err != nil {
			return nil, err
		}
	}
	var stdout, stderr bytes.Buffer
	tool := s.BuildCommand(s.program, nil, []*gocode.Package{pkg})
	tool.Args = []string{"-format=json", "-scan=" + string(level), "./..."}
	if s.databaseURL != "" {
		tool.Args = slices.Insert(tool.Args, 0, "-db="+s.databaseURL)
	}
	tool.Stdout = &stdout
	tool.Stderr = &stderr
	tool.Timeout = time.Duration(policy.Timeout)
	exitStatus, err := s.Run(ctx, tool)
	errorOutput := s.RelativizePaths(strings.TrimSpace(stderr.String()))
	switch {
	case errors.Is(err, proc.ErrTimeout):
		return nil, problem.Blockedf("govulncheck %w; vulnerabilities.timeout in %s sets the limit", err, policies.File)
	case err != nil:
		return nil, fmt.Errorf("govulncheck: %w", err)
	case exitStatus != 0 && strings.Contains(errorOutput, "loading packages"):
		return nil, problem.Blockedf("%w of %s: %s\n%s", errCannotLoad, manifest, errorOutput, s.ExplainIgnoredFiles(ctx, pkg, errorOutput))
	case exitStatus != 0:
		return nil, problem.Blockedf("govulncheck could not check %s: %s", manifest, errorOutput)
	}
	return parseExposures(&stdout, pkg.Module.Dir, policy.Ignore)
}

// streamMessage is one element of govulncheck's JSON stream.
type streamMessage struct {
	Config  *struct{}
	OSV     *advisory
	Finding *streamFinding
}

type advisory struct {
	ID, Summary string
	Aliases     []string
	Affected    json.RawMessage
}

type streamFinding struct {
	OSV          string
	FixedVersion string `json:"fixed_version"`
	// Trace is the call stack, from the vulnerable symbol to the scanned module's code.
	Trace []struct {
		Module, Version, Package, Receiver, Function string
		Position                                     struct {
			Filename string
			Line     int
		}
	}
}

// parseExposures returns one exposure for each vulnerability and module in stream, except those whose id or alias is in ignoredIDs.
func parseExposures(stream io.Reader, moduleDirectory string, ignoredIDs []string) ([]exposure, error) {
	var exposures []exposure
	advisories := map[string]advisory{}
	hasConfig := false
	decoder := json.NewDecoder(stream)
	for {
		var message streamMessage
		err := decoder.Decode(&message)
		if errors.Is(err, io.EOF) && hasConfig {
			return exposures, nil
		}
		if err != nil {
			return nil, fmt.Errorf("parsing the output of govulncheck: %w", err)
		}
		hasConfig = hasConfig || message.Config != nil
		if message.OSV != nil {
			advisories[message.OSV.ID] = *message.OSV
		}
		if message.Finding == nil || len(message.Finding.Trace) == 0 {
			continue
		}
		details := advisories[message.Finding.OSV]
		if slices.ContainsFunc(append(details.Aliases, message.Finding.OSV), func(id string) bool { return slices.Contains(ignoredIDs, id) }) {
			continue
		}
		parsed := newExposure(message.Finding, details, moduleDirectory)
		index := slices.IndexFunc(exposures, func(other exposure) bool { return other.ID == parsed.ID && other.Module == parsed.Module })
		if index < 0 {
			exposures = append(exposures, parsed)
		} else if !exposures[index].Reachability.AtLeast(parsed.Reachability) {
			exposures[index] = parsed
		}
	}
}

func newExposure(finding *streamFinding, details advisory, moduleDirectory string) exposure {
	vulnerableFrame, entryFrame := finding.Trace[0], finding.Trace[len(finding.Trace)-1]
	result := exposure{
		ID: finding.OSV, Summary: details.Summary, Reachability: policies.ModuleRequired,
		Module: vulnerableFrame.Module, Version: vulnerableFrame.Version, FixedVersion: finding.FixedVersion,
		Revision: fmt.Sprintf("%s %x", finding.OSV, sha256.Sum256(details.Affected)),
	}
	if vulnerableFrame.Function != "" {
		result.Reachability = policies.Called
		result.Symbol = path.Base(vulnerableFrame.Package) + "." + strings.TrimLeft(vulnerableFrame.Receiver+"."+vulnerableFrame.Function, "*.")
		if entryFrame.Position.Line > 0 {
			result.Path = path.Join(moduleDirectory, filepath.ToSlash(entryFrame.Position.Filename))
			result.Line = entryFrame.Position.Line
		}
	} else if vulnerableFrame.Package != "" {
		result.Reachability = policies.Imported
	}
	return result
}
