package setup

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// DetectionResult is what init detected in a repository and imported from its hook managers.
type DetectionResult struct {
	Detected []string // languages and tools
	Imported []ImportOutcome
	Skipped  []ImportOutcome // jobs without an equivalent
}

// ImportOutcome is the result of importing one job of another hook manager.
type ImportOutcome struct{ File, Job, Result string }

// draft accumulates the content of a generated policy.
type draft struct {
	DetectionResult
	repo  *git.Repo
	files []string // the tracked files and those at the root of the working tree, sorted
	// invalidFiles have been reported as invalid. readText treats them as empty.
	invalidFiles []string

	commands         []command
	forbidden        []string
	requiredTools    []string
	suite            suite
	enablesVulnCheck bool
	// testFlags are those of the imported go test job, if hasGoTestJob is set.
	testFlags         []string
	hasGoTestJob      bool
	requiresPreCommit bool
	// hasLintStagedConfig is true once a lint-staged configuration has been imported.
	hasLintStagedConfig bool
}

// job is a task of a hook manager, in a form that is common to all of them.
type job struct {
	file, name string
	id         string // the preferred command name; can be empty
	hook       string // git's name for the hook event
	// run is shell text, in which policies.FilesWord stands for the files, or for the commit message's file.
	run            string
	dir            string
	paths, exclude []string
	timeout        string
	env            map[string]string
	// rewritesFiles is true if the job is known to modify files.
	rewritesFiles bool
	// caveats are the parts of the job's meaning that the import does not keep.
	caveats []string
}

func (d *draft) recordImported(j job, format string, args ...any) {
	result := fmt.Sprintf(format, args...)
	if len(j.caveats) > 0 {
		result += " (differs: " + strings.Join(slices.Compact(j.caveats), "; ") + ")"
	}
	d.Imported = append(d.Imported, ImportOutcome{j.file, j.name, result})
}

func (d *draft) recordSkipped(j job, format string, args ...any) {
	d.Skipped = append(d.Skipped, ImportOutcome{j.file, cmp.Or(j.name, "all of it"), fmt.Sprintf(format, args...)})
}

func (d *draft) hasFile(name string) bool {
	_, found := slices.BinarySearch(d.files, name)
	return found
}

// readText returns the content of the working-tree file name, or "" if it does not exist.
func (d *draft) readText(name string) string {
	if slices.Contains(d.invalidFiles, name) {
		return ""
	}
	data, err := readWorkingFile(d.repo, name)
	if err != nil {
		d.recordSkipped(job{file: name}, "it cannot be read: %v", err)
	}
	content, _ := text.Decode(data) // undecodable content is reported when it is parsed
	return content
}

// loadConfig decodes the YAML, JSON or TOML file name into target. On failure it records the file as skipped and returns false.
func loadConfig[T any](d *draft, name string, target *T) bool {
	data, err := convertToYAML(path.Ext(name), d.readText(name))
	if err == nil {
		err = yaml.Unmarshal(data, target)
	}
	if err != nil {
		d.recordSkipped(job{file: name}, "it cannot be read: %s", strings.Join(strings.Fields(err.Error()), " "))
	}
	return err == nil
}

// convertToYAML returns content, in the format that extension denotes, as input for the YAML decoder.
// JSON is re-encoded too: the decoder accepts the output of encoding/json, but not every valid JSON document.
func convertToYAML(extension, content string) ([]byte, error) {
	if err := text.CheckNesting(content); err != nil {
		return nil, err
	}
	var document map[string]any
	switch extension {
	case ".toml":
		if err := toml.Unmarshal([]byte(content), &document); err != nil {
			return nil, err
		}
	case ".json", ".jsonc":
		standardJSON, err := hujson.Standardize([]byte(content))
		if err != nil {
			return nil, err
		}
		if err := json.Unmarshal(standardJSON, &document); err != nil {
			return nil, err
		}
	default:
		return []byte(content), nil
	}
	return json.Marshal(document)
}

// stringList decodes a YAML sequence of strings, or a single scalar.
type stringList []string

// UnmarshalYAML implements yaml.Unmarshaler.
func (l *stringList) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*l = stringList{node.Value}
		return nil
	}
	return node.Decode((*[]string)(l))
}

// importAll imports the jobs of every hook manager. lint-staged is first, because the others can invoke it.
func (d *draft) importAll() {
	d.importLintStaged()
	d.importHusky()
	d.importLefthook()
	d.importPreCommit()
	// A job with several stages has one outcome for each.
	d.Imported = slices.Compact(d.Imported)
	d.Skipped = slices.Compact(d.Skipped)
}
