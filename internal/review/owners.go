package review

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

// OwnersFiles are the paths of CODEOWNERS. The first that exists is read.
var OwnersFiles = []string{".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS", ".gitea/CODEOWNERS"}

// pathMatcher reports whether a pattern matches filePath.
type pathMatcher func(filePath string) bool

// ownersRule is one line of CODEOWNERS.
type ownersRule struct {
	matchers      []pathMatcher // one for each syntax in which the pattern is read; nil elements are skipped
	owners        []string
	approvalCount int
}

func (r *ownersRule) matchesPath(filePath string) bool {
	return slices.ContainsFunc(r.matchers, func(matches pathMatcher) bool { return matches != nil && matches(filePath) })
}

// ownersSection is a group of rules that applies independently of other sections. A file in GitHub's syntax has one.
type ownersSection struct {
	name       string
	isRequired bool
	rules      []*ownersRule
	exclusions []*ownersRule
}

// findRule returns the last rule that matches filePath, or nil if there is none or filePath is excluded.
func (s *ownersSection) findRule(filePath string) *ownersRule {
	if slices.ContainsFunc(s.exclusions, func(rule *ownersRule) bool { return rule.matchesPath(filePath) }) {
		return nil
	}
	for _, rule := range slices.Backward(s.rules) {
		if rule.matchesPath(filePath) {
			return rule
		}
	}
	return nil
}

// ownersFile is a parsed CODEOWNERS file.
type ownersFile struct {
	sections []*ownersSection // only those that require an approval
	notices  []string
}

// ownersSource is the input of parseOwners.
type ownersSource struct {
	path, content string
	forge         policies.ForgeKind
}

// OwnersCache caches the last CODEOWNERS file that was parsed, since most commits of a history have the same one.
type OwnersCache struct {
	source ownersSource
	file   ownersFile
}

// loadFile returns the CODEOWNERS file in files. It is empty if there is none, or if policy disables owners.
func (o *OwnersCache) loadFile(policy *policies.Policy, files git.Files) (ownersFile, error) {
	if !policy.Approval.Owners {
		return ownersFile{}, nil
	}
	for _, path := range OwnersFiles {
		data, err := files.Read(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return ownersFile{}, err
		}
		content, err := text.Decode(data)
		if err != nil {
			return ownersFile{}, err
		}
		source := ownersSource{path: path, content: content, forge: policy.Forge.Kind}
		if o.source != source {
			*o = OwnersCache{source: source, file: parseOwners(source)}
		}
		return o.file, nil
	}
	return ownersFile{}, nil
}
