package forge

import "testing"

// A parsed URL always has a host, and a base URL has no credentials or query.
func FuzzAddresses(f *testing.F) {
	f.Add("git@example.com:org/app.git")
	f.Add("https://ada:word@example.com:8443/forge/")
	f.Fuzz(func(t *testing.T, address string) {
		if remoteURL := parseRemoteURL(address); remoteURL != nil && remoteURL.Hostname() == "" {
			t.Errorf("the remote URL %s has no host", remoteURL)
		}
		if baseURL := parseBaseURL(address); baseURL != nil && (baseURL.Hostname() == "" || baseURL.User != nil || baseURL.RawQuery != "") {
			t.Errorf("the base URL %s has no host, or has credentials or a query", baseURL)
		}
	})
}
