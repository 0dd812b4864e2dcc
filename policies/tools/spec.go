package tools

import (
	"encoding/json"
	"iter"
	"path"
	"slices"
	"strings"
)

// Spec is the definition of one tool. Each optional section enables one use of the tool.
type Spec struct {
	// Name is the definition's file name without its extension.
	Name string `yaml:"-"`
	// Program is the executable. It defaults to Name.
	Program string `yaml:"program"`
	// Files are globs for the files that the tool reads, such as "*.py" or "workflows/*.yml", in any directory.
	// Empty matches every file.
	Files []string `yaml:"files"`
	// Detect lists the signs that a directory is configured for the tool: a glob for a file name,
	// or FILE#SECTION for a TOML or INI section or a top-level JSON key.
	Detect []string `yaml:"detect"`
	// ConfigFiles, in the syntax of Detect, is configuration that does not enable the tool, such as an ignore file.
	ConfigFiles []string `yaml:"config_files"`
	// Install is the shell command that installs the tool.
	Install string `yaml:"install"`
	// PipelineInstall is the step of a generated CI pipeline that installs the tool. It defaults to Install.
	PipelineInstall string `yaml:"pipeline_install"`
	// Fix is the shell command that fixes {files} in place.
	Fix string `yaml:"fix"`

	Lint      *Lint      `yaml:"lint"`
	Test      *Test      `yaml:"test"`
	Init      *Init      `yaml:"init"`
	FileLocal *FileLocal `yaml:"file_local"`
	Import    *Import    `yaml:"import"`
}

// Init makes sentinel init report the tool where Spec.Detect matches at the repository root.
type Init struct {
	// Order sorts the tools in a generated policy, and so the order in which their fixes run.
	Order int `yaml:"order"`
	// Run, if set, is written to the generated policy as a command.
	Run string `yaml:"run"`
}

// FileLocal declares that the tool's result for a file depends only on that file and the
// configuration files above it, so that a partial snapshot is sufficient.
type FileLocal struct {
	// Subcommand, if set, restricts the declaration to command lines with this first argument.
	Subcommand string `yaml:"subcommand"`
	// Unless is a regular expression for the arguments and settings that make the tool read other files.
	Unless string `yaml:"unless"`
}

// ListConfigGlobs returns the globs for the files that hold nothing but the tool's configuration.
func (s *Spec) ListConfigGlobs() []string {
	return slices.DeleteFunc(s.listConfigSigns(), func(sign string) bool { return strings.Contains(sign, "#") })
}

// IterateConfigSections yields the base name and the section of each part of a shared file that configures the tool.
func (s *Spec) IterateConfigSections() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, sign := range s.listConfigSigns() {
			if baseName, section, ok := strings.Cut(sign, "#"); ok && !yield(baseName, section) {
				return
			}
		}
	}
}

// listConfigSigns returns ConfigFiles, and Detect unless that names a project's manifest.
func (s *Spec) listConfigSigns() []string {
	if s.Lint != nil && s.Lint.Project != "" {
		return slices.Clone(s.ConfigFiles)
	}
	return slices.Concat(s.Detect, s.ConfigFiles)
}

// IsEnabledBy reports whether the file at filePath matches s.Detect. It calls readFile only to look for a section.
func (s *Spec) IsEnabledBy(filePath string, readFile func(filePath string) string) bool {
	return slices.ContainsFunc(s.Detect, func(sign string) bool {
		glob, section, hasSection := strings.Cut(sign, "#")
		if !MatchPathSuffix([]string{glob}, filePath) {
			return false
		}
		return !hasSection || containsSection(filePath, readFile(filePath), section)
	})
}

func containsSection(filePath, content, section string) bool {
	if path.Ext(filePath) != ".json" {
		return strings.Contains(content, "["+section+"]") || strings.Contains(content, "["+section+".")
	}
	var keys map[string]json.RawMessage
	return json.Unmarshal([]byte(content), &keys) == nil && keys[section] != nil
}
