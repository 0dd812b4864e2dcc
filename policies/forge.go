package policies

import "strings"

// Forge configures the site that hosts the pull requests. It has no host key, so that
// the author of a policy cannot choose where a user's token is sent.
type Forge struct {
	Kind      ForgeKind `yaml:"kind" doc:"The forge software of the remote. Setting it makes request-review open a pull request, and merge use it."`
	Reviewers Logins    `yaml:"reviewers" doc:"The accounts from which request-review requests a review, in addition to the owners of the change's paths."`
	Bots      Logins    `yaml:"bots" doc:"Bot accounts that the forge does not mark as bots."`
}

// ForgeKind is the software that a forge runs.
type ForgeKind string

// The values of forge.kind.
const (
	GitHub ForgeKind = "github"
	GitLab ForgeKind = "gitlab"
	Gitea  ForgeKind = "gitea"
)

// Values implements Enum.
func (ForgeKind) Values() []string { return []string{string(GitHub), string(GitLab), string(Gitea)} }

// Logins are accounts on the forge, each with or without a leading @.
type Logins []string

// Contains reports whether l contains login, ignoring case and a leading @.
func (l Logins) Contains(login string) bool {
	for _, name := range l {
		if strings.EqualFold(strings.TrimPrefix(name, "@"), login) {
			return true
		}
	}
	return false
}
