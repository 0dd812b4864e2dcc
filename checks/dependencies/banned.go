package dependencies

import (
	"context"
	"slices"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

// BannedCheck refuses a change that adds a banned library.
var BannedCheck = checks.Check{
	Name:   "dependencies",
	IsScan: true,
	Stages: func(p *policies.Policy) policies.Stages {
		if len(p.Dependencies.Banned) == 0 {
			return nil
		}
		return p.Dependencies.Stages
	},
	Run: runBanned,
}

const noManifestReason = "no manifest changed"

func runBanned(_ context.Context, in *checks.Input) (checks.Result, error) {
	if len(in.Policy.Dependencies.Banned) == 0 {
		return checks.NewSkippedResult("the policy bans no library"), nil
	}
	dependencies, manifestCount, err := listEditedDependencies(in)
	if err != nil {
		return checks.Result{}, err
	}
	if manifestCount == 0 {
		return checks.NewSkippedResult(noManifestReason), nil
	}
	result := checks.Result{Summary: text.FormatCount(manifestCount, "manifest")}
	for _, edited := range dependencies {
		i := slices.IndexFunc(in.Policy.Dependencies.Banned, edited.violatesBan)
		if i < 0 {
			continue
		}
		message := edited.String() + " is banned"
		if reason := in.Policy.Dependencies.Banned[i].Message; reason != "" {
			message += ": " + reason
		}
		if edited.isIndirect {
			message += " (go mod why -m " + edited.name + " shows what needs it)"
		}
		result.Findings = append(result.Findings, edited.newFinding("banned-dependency", policies.High, message))
	}
	return result, nil
}

// violatesBan reports whether the change adds a library that matches ban, or makes an indirect dependency on
// it direct.
func (e editedDependency) violatesBan(ban policies.Ban) bool {
	// Only source is matched, so that replacing a banned module with a fork is allowed.
	if !ban.Name.Match(e.source) || e.isIndirect && ban.DirectOnly {
		return false
	}
	return !slices.ContainsFunc(e.baseVersions, func(base baseDependency) bool {
		return base.source == e.source && (e.isIndirect || !base.isIndirect)
	})
}

func (d declaredDependency) newFinding(rule string, severity policies.Severity, message string) checks.Finding {
	return checks.Finding{Rule: rule, Severity: severity, Path: d.manifest, Line: d.line, Message: message}
}
