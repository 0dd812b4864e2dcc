package store

import "testing"

func TestNormalizeAddress(t *testing.T) {
	for address, expected := range map[string]string{
		"git@Example.com:team/app.git":            "example.com/team/app",
		"ssh://git@example.com:2222/team/app.git": "example.com/team/app",
		"https://user:value@example.com/team/app": "example.com/team/app",
		"https://example.com/team/app-public/":    "example.com/team/app-public",
		"file:///srv/app.git":                     "/srv/app",
		"/srv/a:b/app.git":                        "/srv/a:b/app",
		"":                                        "",
	} {
		if actual := normalizeAddress(address); actual != expected {
			t.Errorf("normalizeAddress(%q) = %q, expected %q", address, actual, expected)
		}
	}
}
