package integrity

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies/tools"
)

// extraSettingsGlobs match the settings and version pins that no tool definition lists.
const extraSettingsGlobs = "tsconfig*.json .c8rc* .nycrc* nyc.config.* .taprc ava.config.* .prettierignore .editorconfig " +
	".coveragerc pytest.ini mypy.ini .mypy.ini pyrightconfig.json .pylintrc clippy.toml .clippy.toml rustfmt.toml .rustfmt.toml " +
	"staticcheck.conf .custom-gcl.* .tool-versions mise.toml .mise.toml .nvmrc .node-version .python-version rust-toolchain*"

// manifestNames are the files that have both dependencies and tool settings. Only an edit to the settings is reported.
const manifestNames = "package.json pyproject.toml Cargo.toml setup.cfg tox.ini"

// packageSettingsKeys are the keys of package.json that configure a linter, a formatter or a test tool.
const packageSettingsKeys = "eslintConfig eslintIgnore prettier stylelint xo standard jest mocha ava tap c8 nyc"

// settingsSectionNames are the tools whose TOML or INI sections configure a check, as in [tool.ruff.lint] or [coverage:run].
const settingsSectionNames = "ruff black isort flake8 mypy pyright pylint pytest coverage bandit codespell lints"

// reportGateFiles returns a finding for each file of diff that configures or runs a check.
func reportGateFiles(input *checks.Input, diff []git.FileDiff) ([]checks.Finding, error) {
	gateFiles := input.Policy.GateFiles()
	settingsGlobs := listSettingsGlobs()
	scripts := collectScripts(input.Policy, input.Repo.Files(input.Base))
	var findings []checks.Finding
	for _, file := range diff {
		var description string
		switch {
		case gateFiles.MatchPath(file.Path) || gateFiles.MatchPath(file.OldPath):
			description = "the rules or the hooks"
		case checks.IsVendored(file.Path) || strings.Contains("/"+file.Path, "/testdata/"):
		case text.IsOneOf(path.Base(file.Path), manifestNames):
			sections, err := listEditedSections(input.Repo, file, scripts)
			if err != nil {
				return nil, err
			}
			if len(sections) > 0 {
				description = "a tool's settings, in " + strings.Join(sections, ", ")
			}
		case scripts.checkByPath[file.OldPath] != "":
			description = "a file that the check " + scripts.checkByPath[file.OldPath] + " runs"
		case tools.MatchPathSuffix(settingsGlobs, file.Path) || tools.MatchPathSuffix(settingsGlobs, file.OldPath):
			description = "a tool's settings"
		}
		if description == "" {
			continue
		}
		message := fmt.Sprintf("an edit to %s (+%d -%d)", description, file.Added, file.Removed)
		if file.Status == git.Renamed {
			message += ", moved from " + file.OldPath
		}
		findings = append(findings, newNotice(ruleGateFile, file.Path, 0, message))
	}
	return findings, nil
}

func listSettingsGlobs() []string {
	globs := strings.Fields(extraSettingsGlobs)
	for _, spec := range tools.ListDetectable() {
		globs = append(globs, spec.ListConfigGlobs()...)
	}
	for _, tool := range tools.ListTests() {
		globs = append(globs, tool.SettingsFiles...)
	}
	return globs
}

// listEditedSections returns the sorted names of the settings sections that differ between the versions of file, a manifest.
func listEditedSections(repo *git.Repo, file git.FileDiff, scripts *scriptSet) ([]string, error) {
	var versions []map[string]string
	for _, entry := range []git.Entry{{Mode: file.OldMode, ID: file.OldID}, {Mode: file.Mode, ID: file.ID}} {
		content, err := readContent(repo, entry)
		if err != nil {
			return nil, err
		}
		if path.Ext(file.Path) == ".json" {
			versions = append(versions, parsePackageSettings(content, scripts.packageScripts[file.OldPath]))
		} else {
			versions = append(versions, parseSettingsSections(content))
		}
	}
	var names []string
	for _, sections := range versions {
		for name := range sections {
			if versions[0][name] != versions[1][name] {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// parsePackageSettings returns, by key, the tool settings of a package.json and those of its scripts that are in scriptNames.
func parsePackageSettings(content string, scriptNames []string) map[string]string {
	var values map[string]json.RawMessage
	_ = json.Unmarshal([]byte(content), &values) // An invalid file has no settings.
	sections := map[string]string{}
	for key, value := range values {
		if text.IsOneOf(key, packageSettingsKeys) {
			sections[key] = strings.Join(strings.Fields(string(value)), "")
		}
	}
	for name, command := range parsePackageScripts(content) {
		if slices.Contains(scriptNames, name) {
			sections["scripts."+name] = command
		}
	}
	return sections
}

// parseSettingsSections returns the content of each TOML or INI section that configures a check, by its header.
func parseSettingsSections(content string) map[string]string {
	sections := map[string]string{}
	currentHeader := ""
	for line := range strings.Lines(content) {
		if strings.HasPrefix(line, "[") {
			currentHeader = ""
			words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune("[].:- \r\n", r) })
			isSettings := slices.ContainsFunc(words[:min(len(words), 2)], func(word string) bool { return text.IsOneOf(word, settingsSectionNames) })
			if isSettings && words[0] != "dependencies" {
				currentHeader = strings.TrimSpace(line)
			}
		}
		if currentHeader != "" {
			sections[currentHeader] += strings.TrimSpace(line)
		}
	}
	return sections
}
