package setup

import (
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks/precommit"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

// importPreCommit reports which hooks of the pre-commit configuration the pre_commit check runs. It translates none of them.
func (d *draft) importPreCommit() {
	const file = policies.PreCommitConfigFile
	if !d.hasFile(file) {
		return
	}
	config := precommit.ParseConfig([]byte(d.readText(file)))
	if config.ParseError != nil {
		d.recordSkipped(job{file: file}, "it cannot be read: %s", strings.Join(strings.Fields(config.ParseError.Error()), " "))
		return
	}
	hookCount := 0
	for _, hook := range config.Hooks {
		unsupportedStages := slices.DeleteFunc(slices.Clone(hook.Stages), func(stage string) bool { return listStages(stage) != nil })
		if len(hook.Stages) == 0 || len(unsupportedStages) < len(hook.Stages) {
			hookCount++
			// These stages add nothing to a hook that also has a supported one.
			unsupportedStages = slices.DeleteFunc(unsupportedStages, func(stage string) bool { return text.IsOneOf(stage, "manual pre-merge-commit") })
		}
		for _, stage := range unsupportedStages {
			d.recordSkipped(job{file: file, name: hook.ID}, "Sentinel has no %s stage", stage)
		}
	}
	if hookCount == 0 {
		return
	}
	j := job{file: file, name: text.FormatCount(hookCount, "hook")}
	d.requiresPreCommit = precommit.FindRunner(d.repo) != ""
	if !d.requiresPreCommit {
		j.caveats = []string{"unchecked until you run " + precommit.InstallCommand}
	}
	d.recordImported(j, "%s", describeCheck(precommit.Name))
}
