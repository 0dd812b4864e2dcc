// Package version defines the versions of Sentinel and of the tools that it pins.
package version

const (
	// Sentinel is this program's version, which a policy's min_version is compared with.
	Sentinel = "0.2.0"
	// GolangciLint is the golangci-lint release that Sentinel installs.
	GolangciLint = "v2.15.0"
	// Govulncheck is the govulncheck release that Sentinel is tested with.
	Govulncheck = "v1.11.0"
	// MinGit is the first git version that has `merge-tree --write-tree`.
	MinGit = "2.38"
)
