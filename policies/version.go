package policies

import (
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/mod/semver"

	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/version"
)

// checkMinVersion checks min_version before any other key, so that a key from a
// later release produces an upgrade message and not an unknown-key error.
func checkMinVersion(name string, data []byte) error {
	var header struct {
		MinVersion yaml.Node `yaml:"min_version"`
	}
	if len(data) <= maxYAMLBytes {
		_ = yaml.Unmarshal(data, &header) // Decode reports a malformed file
	}
	if header.MinVersion.Value == "" {
		return nil
	}
	minVersion := "v" + strings.TrimPrefix(header.MinVersion.Value, "v")
	switch {
	case !semver.IsValid(minVersion):
		return newLineError(name, header.MinVersion.Line, "min_version: %q is not a version such as %s", header.MinVersion.Value, version.Sentinel)
	case semver.Compare("v"+version.Sentinel, minVersion) < 0:
		return problem.Blockedf("%s:%d: this policy needs Sentinel %s and this is %s: upgrade Sentinel",
			name, header.MinVersion.Line, minVersion[1:], version.Sentinel).WithNextStep(problem.UpgradeStep)
	}
	return nil
}
