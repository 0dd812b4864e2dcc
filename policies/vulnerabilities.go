package policies

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Vulnerabilities configures the search for known vulnerabilities with govulncheck.
type Vulnerabilities struct {
	Stages   Stages       `yaml:"stages" doc:"When the check runs. Default: never."`
	Level    Reachability `yaml:"level" doc:"What refuses: a call to a vulnerable symbol, an import of its package, or any use of its module."`
	OnCode   bool         `yaml:"on_code" doc:"Whether an edit to Go code starts the check too, and not only one to a module's requirements."`
	Database string       `yaml:"database" doc:"A URL, or a directory on the target branch. Default: govulncheck's own, https://vuln.go.dev."`
	Ignore   []string     `yaml:"ignore" doc:"Ids of accepted vulnerabilities, such as GO-2024-2687 or a CVE."`
	Exclude  Globs        `yaml:"exclude" doc:"Directories of modules that are not checked."`
	Timeout  Duration     `yaml:"timeout" doc:"The limit on one run of govulncheck."`
}

// HasDatabaseURL reports whether Database is a URL that govulncheck accepts, as opposed to a directory.
func (v Vulnerabilities) HasDatabaseURL() bool {
	scheme, _, hasScheme := strings.Cut(v.Database, "://")
	return hasScheme && slices.Contains([]string{"https", "http", "file"}, scheme)
}

// Validate implements Validator.
func (v Vulnerabilities) Validate() error {
	if v.HasDatabaseURL() || (fs.ValidPath(path.Clean(v.Database)) && !strings.ContainsAny(v.Database, `:\`)) {
		return nil
	}
	return &KeyError{"database", "expected an https://, http:// or file:// URL, or a directory inside the repository"}
}

// Reachability is the most direct use that code makes of a vulnerability.
type Reachability string

// The values of vulnerabilities.level, from the most direct to the least.
const (
	Called         Reachability = "symbol"
	Imported       Reachability = "package"
	ModuleRequired Reachability = "module"
)

// Values implements Enum.
func (Reachability) Values() []string {
	return []string{string(Called), string(Imported), string(ModuleRequired)}
}

// AtLeast reports whether r is as direct as other, or more direct.
func (r Reachability) AtLeast(other Reachability) bool {
	return r != "" && slices.Index(r.Values(), string(r)) <= slices.Index(r.Values(), string(other))
}
