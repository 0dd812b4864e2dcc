package dependencies

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/sentinel-gate/sentinel/policies"
)

// FuzzManifests checks that the line number of each dependency is within the manifest.
func FuzzManifests(f *testing.F) {
	f.Add("{\n\"dependencies\": {\n\"a\": \"npm:@s/b@^1\"}, \"devDependencies\": null}")
	f.Add("module m\nrequire a.example/b v1.0.0 // indirect\nreplace a.example/b => ../b\n")
	f.Fuzz(func(t *testing.T, content string) {
		for _, name := range []string{packageJSON, "go.mod", "go.work"} {
			dependencies, _ := parseManifest(name, content)
			for _, dependency := range dependencies {
				if dependency.line < 1 || dependency.line > 1+strings.Count(content, "\n") {
					t.Errorf("%s is on line %d of %s", dependency, dependency.line, name)
				}
			}
		}
	})
}

// FuzzDeclaredLicense checks that an expression is allowed only if it contains an allowed licence id.
func FuzzDeclaredLicense(f *testing.F) {
	f.Add(`{"license": "(MIT OR GPL-2.0+ WITH Classpath-exception-2.0) AND LicenseRef-a"}`)
	f.Add(`{"licenses": [{"type": "ISC"}, "MIT"]}`)
	f.Fuzz(func(t *testing.T, content string) {
		var release npmRelease
		_ = json.Unmarshal([]byte(content), &release)
		expression := release.toLicenseInfo().Expression
		isAllowed, _ := evaluateExpression(expression, []policies.License{"MIT"})
		if isAllowed && !strings.Contains(strings.ToUpper(expression), "MIT") {
			t.Errorf("%q is allowed", expression)
		}
	})
}
