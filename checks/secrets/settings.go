package secrets

import (
	"fmt"
	"slices"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/policies"
)

// scanSettings holds the effective config and ignore files.
type scanSettings struct {
	catalog ruleCatalog
	configs []configSource
	// headConfigs holds the change's config files, if they add rules to catalog.
	headConfigs   []configSource
	ignoreSources []configSource
	notices       []checks.Finding
}

func loadSettings(in *checks.Input) (scanSettings, error) {
	ignoreSources, err := checks.MemoizeByRules(in, ignoreFile, func() ([]configSource, error) { return readIgnoreFiles(in.Rules) })
	if err != nil {
		return scanSettings{}, err
	}
	settings, err := checks.MemoizeByRules(in, configFile, func() (settings scanSettings, err error) {
		settings.catalog, settings.configs, err = loadCatalog(in.Rules)
		return settings, err
	})
	settings.ignoreSources = ignoreSources
	// An invalid config on the target must not block the change that fixes it.
	if err != nil && problem.Classify(err).Kind == problem.Usage && validateHeadConfig(in.Change) == nil {
		message := fmt.Sprintf("the default rules apply until this change has landed: %v", err)
		settings.catalog = defaultCatalog()
		settings.notices = []checks.Finding{newConfigNotice(configFile, 0, message)}
		return settings, nil
	}
	if err != nil {
		return scanSettings{}, err
	}
	headCatalog, headConfigs, err := loadHeadCatalog(in.Change)
	if err != nil {
		return scanSettings{}, err
	}
	if len(headConfigs) > 0 {
		settings.catalog = settings.catalog.addNewRules(headCatalog)
		settings.headConfigs = headConfigs
	}
	return settings, nil
}

// loadHeadCatalog returns the change's config if it may add rules: the target has no
// policy, and the change's config file differs from the target's. Otherwise it returns no files.
func loadHeadCatalog(change *checks.Change) (ruleCatalog, []configSource, error) {
	if !change.IsBootstrap || change.Tree == nil { // a change that is used only for redaction has no head tree
		return ruleCatalog{}, nil, nil
	}
	isEdited, err := differsFromTarget(change, configFile)
	if err == nil && !isEdited {
		isEdited, err = differsFromTarget(change, betterleaksConfigFile)
	}
	if err != nil || !isEdited {
		return ruleCatalog{}, nil, err
	}
	headFiles, err := change.Files()
	if err != nil {
		return ruleCatalog{}, nil, err
	}
	return loadCatalog(headFiles)
}

// differsFromTarget reports whether the change has a file at path that the target does not have in that version.
func differsFromTarget(change *checks.Change, path string) (bool, error) {
	headFiles, err := change.Files()
	if err != nil {
		return false, err
	}
	headEntry, err := headFiles.FindEntry(path)
	if err != nil || headEntry.ID == "" {
		return false, err
	}
	targetEntry, err := change.Rules.FindEntry(path)
	if err != nil {
		return false, err
	}
	return headEntry.ID != targetEntry.ID, nil
}

// validateHeadConfig returns an error if the config in the head of change is invalid.
func validateHeadConfig(change *checks.Change) error {
	files, err := change.Files()
	if err != nil {
		return err
	}
	_, _, err = loadCatalog(files)
	return err
}

// isConfigFile reports whether revision changes a config file or a file that it extends.
func (s scanSettings) isConfigFile(revision fileRevision) bool {
	return revision.path == configFile || revision.path == betterleaksConfigFile ||
		slices.ContainsFunc(s.configs, func(file configSource) bool { return file.name == revision.path })
}

// listCacheKeyParts returns every setting that affects the result of a scan.
func (s scanSettings) listCacheKeyParts() []string {
	var parts []string
	for _, file := range slices.Concat(s.ignoreSources, s.configs) {
		parts = append(parts, file.name, file.text)
	}
	for _, file := range s.headConfigs {
		parts = append(parts, "head:"+file.name, file.text)
	}
	return parts
}

// listHints returns notices that explain why an ignore entry or a config edit did not suppress a finding.
func (s scanSettings) listHints(change *checks.Change, ignoreEntries ignoreList) (hints []checks.Finding, err error) {
	hints = ignoreEntries.notices
	for _, path := range []string{configFile, ignoreFile, betterleaksConfigFile, betterleaksIgnoreFile} {
		isEdited, err := differsFromTarget(change, path)
		if err != nil {
			return nil, err
		}
		if isEdited {
			const message = "an exception that the change adds to this file applies once it has landed on the target branch"
			hints = append(hints, newConfigNotice(path, 0, message))
		}
	}
	return hints, nil
}

func newConfigNotice(path string, line int, message string) checks.Finding {
	return checks.Finding{Rule: "config", Severity: policies.Info, Path: path, Line: line, Message: message}
}
