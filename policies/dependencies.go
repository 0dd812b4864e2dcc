package policies

import (
	"fmt"
	"strings"

	"github.com/github/go-spdx/v2/spdxexp"
)

// Dependencies configures the scan for banned libraries.
type Dependencies struct {
	Stages  Stages `yaml:"stages" doc:"When the check runs, if a library is banned."`
	Banned  []Ban  `yaml:"banned" doc:"Go modules and npm packages that a change may not add."`
	Exclude Globs  `yaml:"exclude" doc:"Manifests that neither this check nor licenses reads."`
}

// Ban forbids a library.
type Ban struct {
	Name       Library `yaml:"name" doc:"A module path or package name, or a glob such as @scope/*."`
	Message    string  `yaml:"message" doc:"Why it is banned, and what to use instead."`
	DirectOnly bool    `yaml:"direct_only" doc:"Whether a requirement that go.mod marks as indirect is let through."`
}

// Validate implements Validator.
func (b Ban) Validate() error {
	if b.Name == "" {
		return &KeyError{"name", "a ban needs the name of a module or package"}
	}
	return nil
}

// Library is a glob for the names of Go modules and npm packages.
type Library string

// Validate implements Validator.
func (l Library) Validate() error {
	if strings.ContainsAny(string(l), " \t:") || strings.LastIndex(string(l), "@") > 0 {
		return fmt.Errorf("expected a name without a version or a scheme, such as github.com/pkg/errors or left-pad, found %q", string(l))
	}
	return Glob(l).Validate()
}

// Match reports whether name, or a parent path of it, matches the glob, ignoring case.
// The parent path covers the major version suffixes of a Go module.
func (l Library) Match(name string) bool {
	pattern := Glob(strings.ToLower(strings.TrimSuffix(string(l), "/")))
	return Globs{pattern, pattern + "/**"}.Match(strings.ToLower(name))
}

// Licenses configures the allow-list for the licences of new dependencies.
type Licenses struct {
	Stages Stages    `yaml:"stages" doc:"When the check runs, if allow lists a licence."`
	Allow  []License `yaml:"allow" doc:"The SPDX ids of the licences that a new dependency may have. Default: any."`
	Except []Library `yaml:"except" doc:"Modules and packages that are accepted whatever their licence, such as your own."`
	Dev    bool      `yaml:"dev" doc:"Whether devDependencies are checked too."`
}

// License is an SPDX id, optionally with a WITH exception.
type License string

// Validate implements Validator.
func (l License) Validate() error {
	if ids, err := spdxexp.ExtractLicenses(string(l)); err != nil || len(ids) != 1 {
		return fmt.Errorf("%q is not one SPDX id, such as MIT, Apache-2.0 or BSD-3-Clause: see https://spdx.org/licenses", string(l))
	}
	return nil
}
