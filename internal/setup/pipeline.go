package setup

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"go.yaml.in/yaml/v3"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/remote"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/internal/version"
	"github.com/sentinel-gate/sentinel/policies"
	"github.com/sentinel-gate/sentinel/policies/tools"
)

//go:embed pipelines
var templates embed.FS

const (
	gitLabRoot = ".gitlab-ci.yml"
	gitLabJobs = ".gitlab/ci/sentinel.yml"
)

// Pipeline selects the CI files to write.
type Pipeline struct {
	Forge string // github, gitlab or gitea
	// Source is the git URL that the pipeline builds Sentinel from. If it is empty, the user fills it in.
	Source string
	// ForgeApprovals is set when reviews on the forge count as approvals.
	ForgeApprovals bool
}

// templateData is the input of the pipeline templates.
type templateData struct {
	Pipeline
	// Branches is a YAML list of the branches whose pushes are checked.
	Branches     string
	InstallSteps []installStep
}

// installStep installs one linter. Run is a YAML scalar.
type installStep struct{ Name, Run string }

// pipelineFile is a path in the working tree, and the name of its template.
type pipelineFile struct{ name, template string }

// WritePipeline writes the files of pipeline that do not exist yet.
// It returns one message for each file, followed by the steps that remain for the user.
func WritePipeline(ctx context.Context, repo *git.Repo, pipeline Pipeline) ([]string, error) {
	policy, err := loadWorkingPolicy(repo)
	if err != nil {
		return nil, err
	}
	pipeline.ForgeApprovals = pipeline.ForgeApprovals || policy.Approval.Forge
	data := templateData{Pipeline: pipeline}
	data.Branches, err = formatProtectedBranches(ctx, repo, policy)
	if err != nil {
		return nil, err
	}
	files, err := listProjectFiles(ctx, repo)
	if err != nil {
		return nil, err
	}
	linters := slices.DeleteFunc(tools.ListWithSection("lint"), func(spec *tools.Spec) bool { return policy.Tools.IsDisabled(spec.Name) })
	data.InstallSteps = listInstallSteps(linters, &draft{repo: repo, files: files})
	var messages []string
	for _, file := range pipeline.listFiles(repo) {
		content, err := renderTemplate(file.template, data)
		if err != nil {
			return messages, err
		}
		switch err := createWorkingFile(repo, file.name, content); {
		case errors.Is(err, fs.ErrExist):
			messages = append(messages, file.name+" is there already, and was left as it is.")
		case err != nil:
			return messages, err
		default:
			messages = append(messages, "Wrote "+file.name+".")
		}
	}
	needsOtherImage := func(step installStep) bool { return !tools.Lookup(step.Name).Lint.Builtin }
	if pipeline.Forge == "gitlab" && slices.ContainsFunc(data.InstallSteps, needsOtherImage) {
		messages = append(messages, "The image golang:1 has no pip, npm or rustup: give sentinel-checks one that can run its install steps.")
	}
	return append(messages, pipeline.listRemainingSteps(repo, policy)...), nil
}

// listInstallSteps returns a step for each of specs that the files of project configure.
// A built-in linter can run without a configuration, so its step is always included and has its own condition.
func listInstallSteps(specs []*tools.Spec, project *draft) []installStep {
	var steps []installStep
	for _, spec := range specs {
		enablesTool := func(file string) bool {
			return toolchain.IsFirstParty(file) && spec.IsEnabledBy(file, project.readText)
		}
		if spec.PipelineInstall == "" || (!spec.Lint.Builtin && !slices.ContainsFunc(project.files, enablesTool)) {
			continue
		}
		command := strings.ReplaceAll(spec.PipelineInstall, "{golangci_lint_version}", version.GolangciLint)
		var decoded string
		if yaml.Unmarshal([]byte(command), &decoded) != nil || decoded != command { // it is not a plain YAML scalar
			command = strconv.Quote(command)
		}
		steps = append(steps, installStep{Name: spec.Name, Run: command})
	}
	return steps
}

func renderTemplate(name string, data templateData) ([]byte, error) {
	parsed, err := template.New("").Delims("<<", ">>").ParseFS(templates, "pipelines/*")
	if err != nil {
		return nil, err
	}
	var content bytes.Buffer
	if err := parsed.ExecuteTemplate(&content, name, data); err != nil {
		return nil, err
	}
	return content.Bytes(), nil
}

func (p Pipeline) listFiles(repo *git.Repo) []pipelineFile {
	if p.Forge == "gitlab" {
		return []pipelineFile{{gitLabJobs, "gitlab.yml"}, {gitLabRoot, "gitlab-root.yml"}}
	}
	exists := func(dir string) bool {
		_, err := os.Stat(filepath.Join(repo.WorkTree, dir))
		return err == nil
	}
	// Gitea reads only one directory, so creating .gitea/workflows would disable the workflows in .github/workflows.
	dir := ".github/workflows"
	if p.Forge == "gitea" && (exists(".gitea/workflows") || !exists(dir)) {
		dir = ".gitea/workflows"
	}
	return []pipelineFile{{dir + "/sentinel-checks.yml", "checks.yml"}, {dir + "/sentinel-approval.yml", "approval.yml"}}
}

func (p Pipeline) listRemainingSteps(repo *git.Repo, policy *policies.Policy) (steps []string) {
	if p.Source == "" {
		steps = append(steps, "Set SENTINEL_SOURCE in the pipeline to the git URL of your copy of Sentinel.")
	}
	if p.ForgeApprovals && !policy.Approval.Forge {
		steps = append(steps, "To count the forge's reviews, add `forge: true` under `approval:` in "+policies.File+".")
	}
	switch p.Forge {
	case "github":
		return append(steps, "To make it required: in Settings > Rules > Rulesets, "+
			"require a pull request and the status checks sentinel-checks and sentinel-approval.")
	case "gitea":
		return append(steps, "To make it required: in Settings > Branches, disable pushes, enable status checks, and add the patterns "+
			"`Sentinel checks / sentinel-checks (pull_request)` and `Sentinel approval / sentinel-approval (pull_request)`.",
			"Use Gitea 1.26 or newer: older ones ignore `permissions`, and give the change's code a token that can write.")
	}
	rootPipeline, _ := readWorkingFile(repo, gitLabRoot) // an unreadable file includes nothing
	if !bytes.Contains(rootPipeline, []byte(gitLabJobs)) {
		steps = append(steps, "Add `- local: "+gitLabJobs+"` under `include:` in "+gitLabRoot+".",
			"Its `stages:`, if any, must include `test`, "+
				"and its `workflow:`, if any, must run merge request pipelines in place of their branches'.")
	}
	if p.ForgeApprovals || policy.Forge.Kind != "" {
		steps = append(steps, "In Settings > CI/CD > Variables, set GITLAB_TOKEN to a token with the read_api scope alone.")
	}
	return append(steps, "To make it required: in Settings > Merge requests, "+
		"turn on \"Pipelines must succeed\", and let no one push to the protected branches.")
}

func loadWorkingPolicy(repo *git.Repo) (*policies.Policy, error) {
	data, err := readWorkingFile(repo, policies.File)
	if err != nil {
		return nil, err
	}
	if data == nil {
		return policies.Default(), nil
	}
	return policies.Parse(policies.File, data)
}

// formatProtectedBranches returns the default, target and protected branches as a YAML list.
func formatProtectedBranches(ctx context.Context, repo *git.Repo, policy *policies.Policy) (string, error) {
	defaultBranch, err := remote.NewOfflineView(repo, remote.DefaultName(repo)).DefaultBranch(ctx)
	if err != nil {
		return "", err
	}
	names := []string{strconv.Quote(cmp.Or(defaultBranch, repo.Branch, "main"))}
	for _, name := range append(policies.Globs{policies.Glob(policy.Target)}, policy.Protected...) {
		if quoted := strconv.Quote(string(name)); name != "" && !slices.Contains(names, quoted) {
			names = append(names, quoted)
		}
	}
	return "[" + strings.Join(names, ", ") + "]", nil
}

// createWorkingFile creates name in the working tree. It returns fs.ErrExist if that path exists.
func createWorkingFile(repo *git.Repo, name string, content []byte) error {
	root, err := os.OpenRoot(repo.WorkTree)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return errors.New(err.Error()) // unwrapped, because fs.ErrExist here means that a file has the directory's name
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, root.Remove(name))
	}
	return nil
}
