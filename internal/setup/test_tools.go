package setup

import (
	"slices"

	testsuite "github.com/sentinel-gate/sentinel/internal/toolchain/suite"
	"github.com/sentinel-gate/sentinel/policies"
)

// requireTestTools adds the test tools that HEAD is configured for to d.requiredTools, if they are installed.
func (d *draft) requireTestTools() error {
	tree, err := d.repo.Lookup("HEAD^{tree}")
	if err != nil || tree == "" {
		return err
	}
	policy := policies.Default()
	if d.suite.run != "" {
		policy.Coverage.Suites = policies.Suites{{Run: policies.Script(d.suite.run), Report: d.suite.report}}
	}
	projects, err := testsuite.Detect(d.repo, policy, tree)
	if err != nil {
		return err
	}
	for _, project := range projects {
		if project.IsInstalled(d.repo) && !slices.Contains(d.requiredTools, project.Spec.Name) {
			d.requiredTools = append(d.requiredTools, project.Spec.Name)
		}
	}
	return nil
}
