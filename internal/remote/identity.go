package remote

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// ResolveIdentity returns a string that is equal for the name of a remote and for the usual spellings of its URL:
// with any scheme or user, with or without ".git", and before or after url.<base>.insteadOf is applied.
func ResolveIdentity(repo *git.Repo, nameOrURL string) string {
	location := nameOrURL
	index := slices.IndexFunc(repo.Config, func(setting git.Setting) bool { return setting.Key == "remote."+nameOrURL+".url" })
	if index >= 0 {
		location = repo.Config[index].Value // git fetches from the first URL
	}
	return normalizeURL(applyInsteadOf(repo.Config, location), repo.WorkTree)
}

// applyInsteadOf rewrites location with the url.<base>.insteadOf setting that matches its longest prefix.
func applyInsteadOf(config git.Config, location string) string {
	rewritten := location
	longestMatch := 0
	for _, setting := range config {
		subkey, hasSection := strings.CutPrefix(setting.Key, "url.")
		base, hasName := strings.CutSuffix(subkey, ".insteadof")
		suffix, matches := strings.CutPrefix(location, setting.Value)
		if hasSection && hasName && matches && len(setting.Value) > longestMatch {
			rewritten = base + suffix
			longestMatch = len(setting.Value)
		}
	}
	return rewritten
}

// normalizeURL returns "host/path" for a network URL, and an absolute path for a local one, which may be relative to workTree.
func normalizeURL(location, workTree string) string {
	host, path := splitURL(location)
	if host != "" {
		return strings.ToLower(host) + "/" + strings.TrimSuffix(strings.Trim(path, "/"), ".git")
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(workTree, path)
	}
	// git tries these suffixes in this order, so "app" and "app.git" can be one repository or two.
	for _, suffix := range []string{"/.git", "", ".git/.git", ".git"} {
		if resolved, err := filepath.EvalSymlinks(filepath.Clean(path) + suffix); err == nil {
			return resolved
		}
	}
	return filepath.Clean(path)
}

// splitURL returns the host and path of a URL, an scp-like address or a local path. host is empty for a local path.
func splitURL(location string) (host, path string) {
	if parsed, err := url.Parse(location); err == nil && strings.Contains(location, "://") {
		defaultPorts := map[string]string{"ssh": ":22", "http": ":80", "https": ":443"}
		return strings.TrimSuffix(parsed.Host, defaultPorts[parsed.Scheme]), parsed.Path
	}
	address, path, hasColon := strings.Cut(location, ":")
	if !hasColon || strings.Contains(address, "/") || filepath.VolumeName(location) != "" {
		return "", location
	}
	return address[strings.LastIndex(address, "@")+1:], path
}
