package setup

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/sentinel-gate/sentinel/policies/tools"
)

func mustRenderTemplate(t *testing.T, forge, name string) []byte {
	t.Helper()
	content, err := renderTemplate(name, templateData{
		Pipeline: Pipeline{Forge: forge, ForgeApprovals: true, Source: `https://example.com/a: "b" #c`},
		Branches: "[main]", InstallSteps: listInstallSteps(tools.ListWithSection("lint"), &draft{}),
	})
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// A job with write permission must not run the change's code, nor restore a cache that this code can fill.
func TestJobsWithWritePermissionRunNoUntrustedCode(t *testing.T) {
	type permissions map[string]string
	for _, file := range [][2]string{{"github", "checks.yml"}, {"github", "approval.yml"}, {"gitea", "checks.yml"}, {"gitea", "approval.yml"}} {
		var workflow struct {
			Permissions permissions
			Jobs        map[string]struct {
				Permissions permissions
				Steps       []struct{ Uses, Run string }
			}
		}
		err := yaml.Unmarshal(mustRenderTemplate(t, file[0], file[1]), &workflow)
		if err != nil || len(workflow.Permissions) == 0 || len(workflow.Jobs) == 0 {
			t.Fatalf("%s: %+v: %v", file, workflow, err)
		}
		for name, job := range workflow.Jobs {
			canWrite := false
			for _, granted := range []permissions{workflow.Permissions, job.Permissions} {
				for _, level := range granted {
					canWrite = canWrite || level == "write"
				}
			}
			for _, step := range job.Steps {
				if file[1] == "approval.yml" && strings.HasPrefix(step.Uses, "actions/cache") {
					t.Errorf("%s: %s builds Sentinel from a cache", file, name)
				}
				if canWrite && (strings.Contains(step.Run, "sentinel ci") || strings.HasPrefix(step.Uses, "actions/cache")) {
					t.Errorf("%s: %s can write, and has the step %+v", file, name, step)
				}
			}
		}
	}
}

func TestGitLabStepsAreStrings(t *testing.T) {
	var jobs map[string]struct {
		Before []string `yaml:"before_script"`
		Script []string
		Rules  []struct{ If, When string }
	}
	content := mustRenderTemplate(t, "gitlab", "gitlab.yml")
	if err := yaml.Unmarshal(content, &jobs); err != nil || len(jobs) != 4 {
		t.Fatalf("%v: %v", jobs, err)
	}
	if rules := jobs["workflow"].Rules; len(rules) == 0 || rules[0].When != "never" || !strings.Contains(rules[0].If, "$CI_OPEN_MERGE_REQUESTS") {
		t.Errorf("a merge request's branch still has a separate pipeline: %v", rules)
	}
	for _, job := range jobs {
		for _, step := range slices.Concat(job.Before, job.Script) {
			if !bytes.Contains(content, []byte("- "+step+"\n")) {
				t.Errorf("YAML reads a step as %q", step)
			}
		}
	}
}

func TestListInstallStepsSelectsConfiguredLinters(t *testing.T) {
	specs := []*tools.Spec{
		{Name: "configured", Detect: []string{".configuredrc"}, PipelineInstall: "get a: b # c", Lint: &tools.Lint{}},
		{Name: "vendored", Detect: []string{".vendoredrc"}, PipelineInstall: "get vendored", Lint: &tools.Lint{}},
		{Name: "builtin", PipelineInstall: "get builtin", Lint: &tools.Lint{Builtin: true}},
		{Name: "preinstalled", Lint: &tools.Lint{Builtin: true}},
	}
	steps := listInstallSteps(specs, &draft{files: []string{"app/.configuredrc", "vendor/.vendoredrc"}})
	if expected := []installStep{{"configured", `"get a: b # c"`}, {"builtin", "get builtin"}}; !slices.Equal(steps, expected) {
		t.Errorf("got %q; expected %q", steps, expected)
	}
}
