package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/report"
	"github.com/sentinel-gate/sentinel/internal/rules"
	"github.com/sentinel-gate/sentinel/policies"
)

type policyCmd struct {
	Show   policyShowCmd   `cmd:"" help:"List each effective value, and where it came from."`
	Schema policySchemaCmd `cmd:"" help:"Print the JSON Schema of the policy file."`
}

func (*policyCmd) Help() string { return "Example:\n\n  sentinel policy show" }

type policySchemaCmd struct{}

func (*policySchemaCmd) Help() string {
	return "An editor can complete and check the policy with it.\n\nExample:\n\n  sentinel policy schema > .sentinel/policy.schema.json"
}

func (*policySchemaCmd) Run(a *app) error {
	schema, err := policies.Schema()
	if err != nil {
		return err
	}
	_, err = a.stdout.Write(schema)
	return err
}

type policyShowCmd struct {
	selectorFlags
	formatFlag
}

func (*policyShowCmd) Help() string {
	return "It works offline, on what the clone last fetched.\n\nExample:\n\n  sentinel policy show --base release/2 --format json"
}

func (c *policyShowCmd) Run(a *app) error {
	effective, err := c.loadRules(a)
	if err != nil {
		return c.reportFailure(a, err)
	}
	listing := struct {
		Version  int             `json:"version"`
		Settings []rules.Setting `json:"settings"`
		Notices  []string        `json:"notices"`
	}{1, effective.ListSettings(), append([]string{}, effective.Notices...)}
	if notice := formatUnlandedNotice(a.repo.WorkTree, effective); notice != "" && c.Branch == "" {
		listing.Notices = append(listing.Notices, notice)
	}
	if c.isJSON() {
		return report.WriteJSON(a.stdout, listing)
	}
	for _, s := range listing.Settings {
		a.printLine("%-56s  # %s", s.Key+": "+string(s.Value.Value), formatOrigin(s))
	}
	for _, notice := range listing.Notices {
		a.printLine("Note: %s", notice)
	}
	return nil
}

func (c *policyShowCmd) loadRules(a *app) (*rules.Rules, error) {
	env, err := a.openEnv()
	if err != nil {
		return nil, err
	}
	head, err := env.Repo.Lookup("HEAD")
	if err != nil {
		return nil, err
	}
	if head == "" && c.selectorFlags == (selectorFlags{}) { // before the first commit there is no change
		opened, err := env.Open(a.ctx, session.Options{})
		if err != nil {
			return nil, err
		}
		return opened.Resolver.LoadDefaultRules(a.ctx)
	}
	change, err := c.findChange(a, session.Offline)
	if err != nil {
		return nil, err
	}
	return change.Rules, nil
}

func formatOrigin(s rules.Setting) string {
	switch {
	case s.Origin == rules.OriginForced:
		return "forced while " + s.OverrideReason
	case s.Origin == rules.OriginDefault:
		return "default"
	case s.Revision == "":
		return fmt.Sprintf("%s:%d in this change", s.File, s.Line)
	}
	return fmt.Sprintf("%s:%d on %s", s.File, s.Line, s.Revision)
}

// formatUnlandedNotice returns a notice if the policy in workTree differs from the effective one, or "".
func formatUnlandedNotice(workTree string, effective *rules.Rules) string {
	data, err := os.ReadFile(filepath.Join(workTree, policies.File))
	if err != nil || workTree == "" {
		return ""
	}
	workingPolicy, err := policies.Parse(policies.File, data)
	if err != nil {
		return "the working tree's policy is invalid: " + err.Error()
	}
	isEqual := func(a, b policies.Value) bool { return a.Key == b.Key && bytes.Equal(a.Value, b.Value) }
	effectivePolicy := effective.Policy
	if !effective.RequiresApproval { // these are forced
		workingPolicy.Approval.Count = effectivePolicy.Approval.Count
		workingPolicy.Approval.AllowAuthor = effectivePolicy.Approval.AllowAuthor
	}
	if slices.EqualFunc(workingPolicy.Values(), effectivePolicy.Values(), isEqual) {
		return ""
	}
	return "the working tree's policy differs from the one in force, which is read from the target branch"
}
