package rules

import (
	"cmp"
	"errors"
	"io/fs"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/signing"
	"github.com/sentinel-gate/sentinel/policies"
)

const misnamedPolicyFile = ".sentinel/policy.yaml"

var ruleFileNames = [...]string{policies.File, policies.SignersFile, misnamedPolicyFile}

// ruleFileIDs holds the blob id of each of ruleFileNames.
type ruleFileIDs [len(ruleFileNames)]git.ID

// ruleFiles are the parsed policy and approvers of one tree.
type ruleFiles struct {
	tree       git.Files
	policy     *policies.Policy // nil if the tree has no policy file
	signers    signing.Signers
	parseError error
	origin     string // the branch or commit that policy was read from
}

func (f ruleFiles) hasSigners() bool { return len(f.signers.People) > 0 }

func (f ruleFiles) isEmpty() bool { return f.policy == nil && !f.hasSigners() }

// parseRuleFiles returns an error only if tree cannot be read. Invalid content sets parseError.
func parseRuleFiles(tree git.Files) (ruleFiles, error) {
	parsed := ruleFiles{tree: tree}
	var err error
	parsed.policy, err = parsePolicy(tree)
	if err == nil {
		parsed.signers, err = parseSigners(tree)
	}
	if err != nil && problem.Classify(err).Kind == problem.Usage {
		parsed.parseError = err
		return parsed, nil
	}
	return parsed, err
}

func parsePolicy(tree git.Files) (*policies.Policy, error) {
	data, err := tree.Read(policies.File)
	if err == nil {
		return policies.Parse(policies.File, data)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	misnamed, err := tree.FindEntry(misnamedPolicyFile)
	if err != nil || misnamed.ID == "" {
		return nil, err
	}
	return nil, problem.Usagef("%s:1: the policy's name is %s", misnamedPolicyFile, policies.File).
		WithNextStep("git mv " + misnamedPolicyFile + " " + policies.File)
}

func parseSigners(tree git.Files) (signing.Signers, error) {
	data, err := tree.Read(policies.SignersFile)
	if errors.Is(err, fs.ErrNotExist) {
		return signing.Signers{}, nil
	}
	if err != nil {
		return signing.Signers{}, err
	}
	return signing.Parse(policies.SignersFile, data)
}

func (l *Loader) readRuleFilesAt(commit git.ID) (ruleFiles, error) {
	return l.readRuleFiles(l.repo.Files(cmp.Or(commit, l.repo.EmptyTree())))
}

// readRuleFiles is parseRuleFiles with a cache keyed by blob ids, since most trees share their rule files.
func (l *Loader) readRuleFiles(tree git.Files) (ruleFiles, error) {
	var ids ruleFileIDs
	for i, name := range ruleFileNames {
		entry, err := tree.FindEntry(name)
		if err != nil || entry.Mode == git.ModeSymlink {
			return parseRuleFiles(tree)
		}
		ids[i] = entry.ID
	}
	parsed, isCached := l.parsedFiles[ids]
	if !isCached {
		var err error
		parsed, err = parseRuleFiles(tree)
		if err != nil {
			return ruleFiles{}, err
		}
		l.parsedFiles[ids] = parsed
	}
	parsed.tree = tree
	return parsed, nil
}
