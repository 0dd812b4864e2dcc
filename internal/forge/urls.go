package forge

import (
	"cmp"
	"net/url"
	"os"
	"strings"
)

// parseRemoteURL parses a URL or git's host:path form. It returns nil for a local path.
func parseRemoteURL(address string) *url.URL {
	host, path, hasColon := strings.Cut(address, ":")
	if hasColon && !strings.HasPrefix(path, "//") && len(host) > 1 && !strings.Contains(host, "/") {
		address = "ssh://" + host + "/" + strings.TrimPrefix(path, "/")
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" || parsed.Scheme == "file" {
		return nil
	}
	return parsed
}

// parseBaseURL parses a forge's HTTP URL or bare host, and drops its credentials and query. It returns nil for any other address.
func parseBaseURL(address string) *url.URL {
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" || !isHTTP(parsed) {
		return nil
	}
	return &url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: strings.TrimRight(parsed.Path, "/")}
}

// deriveBaseURL returns the origin of an HTTP remote, or the HTTPS origin on the host of any other remote.
func deriveBaseURL(remoteURL *url.URL) *url.URL {
	if isHTTP(remoteURL) {
		return &url.URL{Scheme: remoteURL.Scheme, Host: remoteURL.Host}
	}
	host := strings.ToLower(remoteURL.Hostname())
	webHostsBySSHHost := map[string]string{"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}
	return &url.URL{Scheme: "https", Host: cmp.Or(webHostsBySSHHost[host], host)}
}

// readBaseURLs returns the valid base URLs in the environment variables with these names.
func readBaseURLs(variableNames []string) []*url.URL {
	var baseURLs []*url.URL
	for _, name := range variableNames {
		if baseURL := parseBaseURL(os.Getenv(name)); baseURL != nil {
			baseURLs = append(baseURLs, baseURL)
		}
	}
	return baseURLs
}

func isHTTP(address *url.URL) bool { return address.Scheme == "http" || address.Scheme == "https" }

func isSameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && resolvePort(a) == resolvePort(b)
}

// resolvePort returns the port of address, or the default port of its scheme.
func resolvePort(address *url.URL) string {
	defaultPorts := map[string]string{"http": "80", "https": "443"}
	return cmp.Or(address.Port(), defaultPorts[address.Scheme])
}
