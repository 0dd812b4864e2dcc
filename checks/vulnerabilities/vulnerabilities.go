// Package vulnerabilities runs govulncheck on the Go modules whose requirements a change
// edits, and reports the known vulnerabilities that the change introduces.
package vulnerabilities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/toolchain/golang/gocode"
	"github.com/sentinel-gate/sentinel/policies"
)

// Check refuses a change that makes a known vulnerability reachable.
var Check = checks.Check{
	Name:   "vulnerabilities",
	Stages: func(policy *policies.Policy) policies.Stages { return policy.Vulnerabilities.Stages },
	Run:    runCheck,
}

func runCheck(ctx context.Context, input *checks.Input) (checks.Result, error) {
	diff, err := input.Diff()
	if err != nil {
		return checks.Result{}, err
	}
	diff = slices.DeleteFunc(slices.Clone(diff), func(file git.FileDiff) bool {
		changesCode := isNonTestGoFile(file.Path) || isNonTestGoFile(file.OldPath)
		return !gocode.IsModuleFile(file.Path) && (!input.Policy.Vulnerabilities.OnCode || !changesCode)
	})
	if len(diff) == 0 {
		return checks.NewSkippedResult("no Go module's requirements changed"), nil
	}
	headTree, err := input.Tree()
	if err != nil {
		return checks.Result{}, err
	}
	head := gocode.ReadTree(input.Repo, input.Cache, headTree)
	modules := listAffectedModules(input, head, diff)
	if err := head.Err(); err != nil {
		return checks.Result{}, err
	}
	if len(modules) == 0 {
		return checks.NewSkippedResult("no package of a Go module is affected"), nil
	}
	moduleScanner, err := newScanner(ctx, input)
	if err != nil {
		return checks.Result{}, err
	}
	defer moduleScanner.Close()
	return moduleScanner.compareModules(ctx, head, modules)
}

// compareModules returns a finding for each exposure of modules that the base does not have. Each element of modules lists its packages.
func (s *scanner) compareModules(ctx context.Context, head *gocode.Tree, modules [][]*gocode.Package) (checks.Result, error) {
	// Scanning all head modules before the base avoids alternating checkouts.
	var exposuresByModule [][]exposure
	for _, packages := range modules {
		exposures, err := s.scanHead(ctx, packages)
		if err != nil {
			return checks.Result{}, err
		}
		exposuresByModule = append(exposuresByModule, exposures)
	}
	result := checks.Result{Summary: text.FormatCount(len(modules), "module")}
	preExistingCount := 0
	for i, exposures := range exposuresByModule {
		module := modules[i][0].Module
		introduced, err := s.removePreExisting(ctx, head, module, exposures)
		if err != nil {
			return checks.Result{}, err
		}
		preExistingCount += len(exposures) - len(introduced)
		for _, introducedExposure := range introduced {
			result.Findings = append(result.Findings, introducedExposure.buildFinding(s.input, head.ID, module))
		}
	}
	if err := head.Err(); err != nil {
		return checks.Result{}, err
	}
	if preExistingCount > 0 {
		result.Summary += ", " + text.FormatCount(preExistingCount, "older finding") + " not counted"
	}
	result.Cached = !s.IsOpen()
	return result, nil
}

func isNonTestGoFile(name string) bool {
	return path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go")
}

// listAffectedModules returns the packages of each module whose build reads a file of diff.
func listAffectedModules(input *checks.Input, head *gocode.Tree, diff []git.FileDiff) [][]*gocode.Package {
	changedModules := map[*gocode.Module]bool{}
	changedWorkFiles := map[string]bool{}
	for _, file := range diff {
		if dir := path.Dir(file.Path); strings.HasPrefix(path.Base(file.Path), "go.work") {
			changedWorkFiles[path.Join(dir, "go.work")] = true
		} else if module := head.FindModule(dir); module != nil {
			changedModules[module] = true
			if module.WorkFile != "" && gocode.IsModuleFile(file.Path) { // The modules of a workspace share one build list.
				changedWorkFiles[module.WorkFile] = true
			}
		}
	}
	importsChangedModule := func(pkg *gocode.Package) bool {
		return slices.ContainsFunc(pkg.ListDependencies(), func(dependency *gocode.Package) bool { return changedModules[dependency.Module] })
	}
	return slices.DeleteFunc(gocode.GroupByModule(head.ListPackages()), func(packages []*gocode.Package) bool {
		module := packages[0].Module
		isAffected := changedModules[module] || changedWorkFiles[module.WorkFile] || slices.ContainsFunc(packages, importsChangedModule)
		return !isAffected || input.Policy.Vulnerabilities.Exclude.MatchPath(module.Dir)
	})
}

// removePreExisting returns exposures without those that module has in a base tree, unless only the head reaches vulnerabilities.level.
func (s *scanner) removePreExisting(ctx context.Context, head *gocode.Tree, module *gocode.Module, exposures []exposure) ([]exposure, error) {
	level := s.input.Policy.Vulnerabilities.Level
	exposures = slices.Clone(exposures)
	for _, treeID := range s.input.ListBaseTrees() {
		if len(exposures) == 0 {
			break
		}
		baseExposures, err := s.scanBase(ctx, head.ReadRelatedTree(treeID), module, exposures)
		if err != nil {
			return nil, err
		}
		exposures = slices.DeleteFunc(exposures, func(current exposure) bool {
			return slices.ContainsFunc(baseExposures, func(base exposure) bool {
				newlyReachesLevel := current.Reachability.AtLeast(level) && !base.Reachability.AtLeast(level)
				return base.ID == current.ID && base.Module == current.Module && !newlyReachesLevel
			})
		})
	}
	return exposures, nil
}

// scanBase returns the exposures of module in the tree base, including any of headExposures
// that it has. The scan stays cached until one of their advisories changes.
func (s *scanner) scanBase(ctx context.Context, base *gocode.Tree, module *gocode.Module, headExposures []exposure) ([]exposure, error) {
	modules := gocode.GroupByModule(base.ListPackages())
	if err := base.Err(); err != nil {
		return nil, err
	}
	index := slices.IndexFunc(modules, func(packages []*gocode.Package) bool { return packages[0].Module.Dir == module.Dir })
	if index < 0 { // The change may have moved the module.
		index = slices.IndexFunc(modules, func(packages []*gocode.Package) bool { return packages[0].Module.Path == module.Path })
	}
	if index < 0 {
		return nil, nil
	}
	exposures, err := s.scanWithCache(ctx, modules[index], selectScanLevel(headExposures), joinRevisions(headExposures))
	if !errors.Is(err, errCannotLoad) {
		return exposures, err
	}
	// The change may fix the build. Without a scan, an exposure is pre-existing if the base requires the same version.
	return slices.DeleteFunc(slices.Clone(headExposures), func(current exposure) bool {
		requirement := current.Module + " " + current.Version
		return current.Module != stdlib && findGoModLine(s.input.Repo.Files(base.ID), modules[index][0].Module, requirement) == 0
	}), nil
}

// findGoModLine returns the number of the first line in the go.mod of module that contains words, or 0.
func findGoModLine(files git.Files, module *gocode.Module, words string) int {
	content, _ := files.Read(path.Join(module.Dir, "go.mod")) // gocode has already read this file.
	return 1 + slices.IndexFunc(strings.Split(string(content), "\n"), func(line string) bool {
		return strings.Contains(" "+strings.Join(strings.Fields(line), " ")+" ", " "+words+" ")
	})
}

func (e exposure) buildFinding(input *checks.Input, headTree git.ID, module *gocode.Module) checks.Finding {
	finding := checks.Finding{Rule: e.ID, Severity: policies.Info, Path: e.Path, Line: e.Line}
	if e.Reachability.AtLeast(input.Policy.Vulnerabilities.Level) {
		finding.Severity = policies.High
	}
	if finding.Path == "" {
		finding.Path = path.Join(module.Dir, "go.mod")
		finding.Line = findGoModLine(input.Repo.Files(headTree), module, e.Module)
	}
	usage := "Its package is not imported"
	switch e.Reachability {
	case policies.Called:
		usage = "This code reaches " + e.Symbol
	case policies.Imported:
		usage = "Its package is imported, and the vulnerable symbol is not called"
	}
	remedy := "Fixed by: go get " + e.Module + "@" + e.FixedVersion
	if e.FixedVersion == "" {
		remedy = "No version fixes it yet"
	} else if e.Module == stdlib {
		remedy = "Fixed in Go " + strings.TrimPrefix(e.FixedVersion, "v")
	}
	summary := strings.TrimSuffix(cmp.Or(e.Summary, "a known vulnerability"), ".")
	finding.Message = fmt.Sprintf("%s %s: %s. %s. %s", e.Module, e.Version, summary, usage, remedy)
	return finding
}
