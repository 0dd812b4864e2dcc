package policies

import "github.com/sentinel-gate/sentinel/policies/tools"

// GateFiles returns the globs for the files that configure or run the gate. An edit to one
// is listed separately for the approver, and selects the strictest reviewer.
func (p *Policy) GateFiles() Globs {
	globs := Globs{
		"/.sentinel", "CODEOWNERS", ".gitattributes", ".gitleaks.toml", ".gitleaksignore", ".betterleaks.toml", ".betterleaksignore",
		"/.github/workflows", "/.github/actions", "/.gitea/workflows", "/.forgejo/workflows", ".gitlab-ci.yml", "/.gitlab/ci",
		"/.ci", "/.circleci", "/.buildkite", "Jenkinsfile", "azure-pipelines.yml",
		"/.husky", "/.githooks", "lefthook*.y*ml", ".pre-commit-config.yaml",
		".claude", ".codex", ".cursor", ".gemini", ".pi", ".agents", ".mcp.json",
	}
	for _, spec := range tools.ListWithSection("lint") {
		for _, glob := range spec.ListConfigGlobs() {
			globs = append(globs, Glob(glob))
		}
	}
	for _, source := range p.Patterns.Sources {
		globs = append(globs, Glob("/"+source))
	}
	return globs
}
