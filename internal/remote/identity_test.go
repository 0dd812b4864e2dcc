package remote

import (
	"testing"

	"github.com/sentinel-gate/sentinel/internal/git"
)

func TestIdentityIsEqualForSpellingsOfOneRemote(t *testing.T) {
	repo := &git.Repo{WorkTree: "/nonexistent/clone", Config: git.Config{
		{Key: "remote.origin.url", Value: "forge:team/app"},
		{Key: "remote.origin.url", Value: "https://example.com/mirror/app"},
		{Key: "url.git@example.com:.insteadof", Value: "forge:"},
	}}
	for _, test := range []struct {
		first, second string
		isEqual       bool
	}{
		{"origin", "git@example.com:team/app.git", true},
		{"origin", "https://user@Example.com/team/app/", true},
		{"origin", "ssh://git@example.com:22/team/app.git", true},
		{"../app.git", "file:///nonexistent/app.git/", true},
		{"origin", "https://example.com/mirror/app", false},
		{"origin", "ssh://git@example.com:2222/team/app", false},
		{"origin", "git@example.org:team/app", false},
		{"../app.git", "../other.git", false},
	} {
		first, second := ResolveIdentity(repo, test.first), ResolveIdentity(repo, test.second)
		if (first == second) != test.isEqual {
			t.Errorf("%s is %q and %s is %q; expected equal: %t", test.first, first, test.second, second, test.isEqual)
		}
	}
}
