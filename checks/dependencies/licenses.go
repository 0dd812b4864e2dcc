package dependencies

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/github/go-spdx/v2/spdxexp"
	"golang.org/x/sync/errgroup"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

// LicensesCheck refuses a change that adds a library with a disallowed or unknown licence. Scan is not set, because
// the check may query a registry.
var LicensesCheck = checks.Check{
	Name: "licenses",
	Stages: func(p *policies.Policy) policies.Stages {
		if len(p.Licenses.Allow) == 0 {
			return nil
		}
		return p.Licenses.Stages
	},
	Run: runLicenses,
}

const (
	lookupTimeout        = 5 * time.Minute
	maxConcurrentLookups = 8
)

// licenseInfo is the resolved licence of a library.
type licenseInfo struct {
	// Expression is an SPDX expression. If it is empty, UnknownReason gives the reason.
	Expression, UnknownReason string
	isFirstParty              bool // the library is part of the repository
}

// licenseResolver resolves the licences of dependencies. It is safe for concurrent use.
type licenseResolver struct {
	in        *checks.Input
	lockFiles lockFileCache
}

func (r *licenseResolver) resolveLicense(ctx context.Context, files git.Files, dependency declaredDependency) (licenseInfo, error) {
	if dependency.isNPM() {
		return r.resolveNPMLicense(ctx, files, dependency)
	}
	return r.resolveGoLicense(ctx, files, dependency)
}

func runLicenses(ctx context.Context, in *checks.Input) (checks.Result, error) {
	policy := in.Policy.Licenses
	if len(policy.Allow) == 0 {
		return checks.NewSkippedResult("the policy lists no licence"), nil
	}
	dependencies, manifestCount, err := listEditedDependencies(in)
	if err != nil {
		return checks.Result{}, err
	}
	if manifestCount == 0 {
		return checks.NewSkippedResult(noManifestReason), nil
	}
	isExempt := func(dependency declaredDependency) bool { return dependency.isDev && !policy.Dev }
	for i := range dependencies {
		dependencies[i].baseVersions = slices.DeleteFunc(dependencies[i].baseVersions, func(base baseDependency) bool {
			return isExempt(base.declaredDependency) || base.source != dependencies[i].source
		})
	}
	dependencies = slices.DeleteFunc(dependencies, func(edited editedDependency) bool {
		isExcepted := slices.ContainsFunc(policy.Except, func(library policies.Library) bool { return library.Match(edited.source) })
		isUnchanged := slices.ContainsFunc(edited.baseVersions, func(base baseDependency) bool {
			return base.version == edited.version && base.replaceDirectory == edited.replaceDirectory
		})
		return isExempt(edited.declaredDependency) || isExcepted || isUnchanged
	})
	if len(dependencies) == 0 {
		return checks.NewSkippedResult("no dependency is new"), nil
	}
	headFiles, err := in.Files()
	if err != nil {
		return checks.Result{}, err
	}
	in.Progress("reading " + text.FormatCount(len(dependencies), "licence"))
	resolver := &licenseResolver{in: in}
	findings := make([][]checks.Finding, len(dependencies))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxConcurrentLookups)
	for i, edited := range dependencies {
		group.Go(func() (err error) {
			findings[i], err = resolver.checkLicense(ctx, headFiles, edited)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return checks.Result{}, err
	}
	return checks.Result{Summary: text.FormatCount(len(dependencies), "licence"), Findings: slices.Concat(findings...)}, nil
}

func (r *licenseResolver) checkLicense(ctx context.Context, headFiles git.Files, edited editedDependency) ([]checks.Finding, error) {
	license, err := r.resolveLicense(ctx, headFiles, edited.declaredDependency)
	if err != nil || license.isFirstParty {
		return nil, err
	}
	isAllowed, isValid := evaluateExpression(license.Expression, r.in.Policy.Licenses.Allow)
	if isAllowed {
		return nil, nil
	}
	message := fmt.Sprintf("%s is under %s, which licenses.allow does not list", edited, license.Expression)
	finding := edited.newFinding("forbidden-license", policies.High, message)
	if !isValid {
		reason := license.UnknownReason
		if license.Expression != "" {
			reason = fmt.Sprintf("%q is no SPDX expression", text.Truncate(license.Expression, 80))
		}
		finding.Rule = "unknown-license"
		finding.Message = fmt.Sprintf("the licence of %s cannot be determined: %s", edited, reason)
	}
	for _, base := range edited.baseVersions {
		// If the base version cannot be resolved, the finding stays blocking.
		if baseLicense, err := r.resolveLicense(ctx, base.files, base.declaredDependency); err == nil && baseLicense == license {
			finding.Severity = policies.Info
			finding.Message += "; so it was before this change"
			return []checks.Finding{finding}, nil
		}
	}
	if !isValid {
		finding.Message += ". Have its terms read, and the library listed under licenses.except on the target"
	}
	return []checks.Finding{finding}, nil
}

// evaluateExpression reports whether the licences in allowList satisfy the SPDX expression, and whether it is
// valid.
func evaluateExpression(expression string, allowList []policies.License) (isAllowed, isValid bool) {
	const maxChoices = 12 // each OR can double the evaluation time
	if expression == "" || strings.Count(expression, " OR ") > maxChoices {
		return false, false
	}
	ids := make([]string, len(allowList))
	for i, license := range allowList {
		ids[i] = string(license)
	}
	isAllowed, err := spdxexp.Satisfies(expression, ids)
	return isAllowed, err == nil
}
