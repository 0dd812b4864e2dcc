package setup

import (
	"bytes"
	"context"
	"fmt"
	"net/mail"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/signing"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

const allowAuthorKey = "approval.allow_author"

func readSigners(repo *git.Repo) (signing.Signers, error) {
	data, err := readWorkingFile(repo, policies.SignersFile)
	if err != nil {
		return signing.Signers{}, err
	}
	return signing.Parse(policies.SignersFile, data)
}

// AllowAuthorAction is what AddApprover did with approval.allow_author.
type AllowAuthorAction int

// The values of AllowAuthorAction.
const (
	AllowAuthorUnchanged AllowAuthorAction = iota
	AllowAuthorEnabled                     // set for the first approver
	AllowAuthorRemoved                     // the generated line was removed, because there are several approvers
	AllowAuthorRetained                    // still true with several approvers: the user set it, or approval.count requires it
)

// AddApproverResult describes the edits that AddApprover made.
type AddApproverResult struct {
	AlreadyListed     bool             // allowed_signers already had the key
	PreviousApprovers []signing.Person // the approvers before the edit
	AllowAuthor       AllowAuthorAction
	Committed         bool
}

// fileReader returns the content of the file name, or nil if it does not exist.
type fileReader func(name string) ([]byte, error)

// fileEdit is the new content of a file in the working tree.
type fileEdit struct{ name, content string }

// approverPlan holds the edits that add a key, in the order to write them.
type approverPlan struct {
	AddApproverResult
	edits []fileEdit
}

// AddApprover adds key to allowed_signers for email, and updates approval.allow_author for the new number of approvers.
// If commit is true it commits the edited files, unless they also contain the user's uncommitted edits.
func AddApprover(ctx context.Context, repo *git.Repo, email string, key ssh.PublicKey, commit bool) (AddApproverResult, error) {
	address, err := mail.ParseAddress(email)
	if err != nil || address.Address != email || strings.ContainsAny(email, `*?!,"#`) {
		return AddApproverResult{}, problem.Usagef("%q is not an email address", email).
			WithNextStep("sentinel approver add ada@example.com --key FILE")
	}
	readHead := func(name string) ([]byte, error) { return readCommittedFile(repo, name), nil }
	readWorkTree := func(name string) ([]byte, error) { return readWorkingFile(repo, name) }
	hasUserEdits := func(e fileEdit) bool { return e.hasUserEdits(repo) }
	hasTrackedUserEdits := func(e fileEdit) bool { return readCommittedFile(repo, e.name) != nil && e.hasUserEdits(repo) }

	// Planning from HEAD first lets a rerun commit the files that an interrupted run wrote.
	plan, err := planApprover(readHead, email, key)
	if !commit || err != nil || len(plan.edits) == 0 || slices.ContainsFunc(plan.edits, hasUserEdits) {
		plan, err = planApprover(readWorkTree, email, key)
		if err != nil {
			return AddApproverResult{}, err
		}
		commit = commit && len(plan.edits) > 0 && !slices.ContainsFunc(plan.edits, hasTrackedUserEdits)
	}
	var paths []string
	for _, edit := range plan.edits {
		if err := writeWorkingFile(repo, edit.name, edit.matchLineEndings(repo)); err != nil {
			return AddApproverResult{}, err
		}
		paths = append(paths, edit.name)
	}
	if commit {
		message := "Add " + email + " as an approver"
		if plan.AlreadyListed {
			message = "Remove " + allowAuthorKey
		}
		if err := repo.CommitPaths(ctx, message, paths); err != nil {
			return AddApproverResult{}, err
		}
		plan.Committed = true
	}
	return plan.AddApproverResult, nil
}

// planApprover returns the edits that list key for email. The edit of allowed_signers is last,
// so that a listed key implies that the policy was written.
func planApprover(readFile fileReader, email string, key ssh.PublicKey) (approverPlan, error) {
	data, err := readFile(policies.SignersFile)
	if err != nil {
		return approverPlan{}, err
	}
	signers, err := signing.Parse(policies.SignersFile, data)
	if err != nil {
		return approverPlan{}, err
	}
	var plan approverPlan
	plan.PreviousApprovers = signers.People
	if owner, err := signers.FindKeyOwner(key, time.Now()); err == nil {
		if !owner.HasName(email) {
			return approverPlan{}, problem.Usagef("this key is already listed, for %s", owner.Name()).
				WithNextStep("sentinel approver add " + text.QuoteShellWord(email) + " --key THEIR-KEY.pub")
		}
		plan.AlreadyListed = true
	}
	approverCount := len(signers.People)
	if _, isApprover := signers.FindByName(email); !isApprover {
		approverCount++
	}
	switch {
	case len(signers.People) == 0:
		err = plan.enableAllowAuthor(readFile)
	case approverCount > 1:
		err = plan.removeAllowAuthor(readFile, approverCount)
	}
	if err != nil {
		return approverPlan{}, err
	}
	if !plan.AlreadyListed {
		content, _ := text.Decode(data) // Parse has reported any error
		line := fmt.Sprintf("%s %s", email, ssh.MarshalAuthorizedKey(key))
		plan.edits = append(plan.edits, fileEdit{policies.SignersFile, appendLine(content, line)})
	}
	return plan, nil
}

// readPolicy returns the parsed policy and its text. A missing file reads as the header comment alone.
func readPolicy(readFile fileReader) (*policies.Policy, string, error) {
	data, err := readFile(policies.File)
	if err != nil {
		return nil, "", err
	}
	if data == nil {
		data = []byte(policyHeader)
	}
	policy, err := policies.Parse(policies.File, data)
	if err != nil {
		return nil, "", err
	}
	content, _ := text.Decode(data) // Parse has reported any error
	return policy, content, nil
}

// enableAllowAuthor plans the edit that sets approval.allow_author, unless the policy sets that key explicitly.
func (p *approverPlan) enableAllowAuthor(readFile fileReader) error {
	policy, content, err := readPolicy(readFile)
	if err != nil {
		return err
	}
	switch sectionLine := policy.Source.Lines["approval"]; {
	case policy.Source.Lines[allowAuthorKey] > 0:
		return nil
	case sectionLine == 0:
		content = appendLine(content, "approval:\n"+allowAuthorSetting)
	default:
		lines := strings.SplitAfter(content, "\n")
		content = appendLine(strings.Join(lines[:sectionLine], ""), allowAuthorSetting) + strings.Join(lines[sectionLine:], "")
	}
	if edited, err := policies.Parse(policies.File, []byte(content)); err != nil || !edited.Approval.AllowAuthor {
		return problem.Usagef("%s: a lone approver needs %s, which cannot be inserted in this file's layout", policies.File, allowAuthorKey).
			WithNextStep("set approval.allow_author to true or false, and run this again")
	}
	p.AllowAuthor = AllowAuthorEnabled
	p.edits = append(p.edits, fileEdit{policies.File, content})
	return nil
}

// removeAllowAuthor plans the edit that removes the generated approval.allow_author line, which its comment identifies.
// The line stays while approval.count needs all approverCount approvers, since none of them could land a change without it.
func (p *approverPlan) removeAllowAuthor(readFile fileReader, approverCount int) error {
	policy, content, err := readPolicy(readFile)
	if err != nil {
		return err
	}
	if !policy.Approval.AllowAuthor {
		return nil
	}
	lines := strings.SplitAfter(content, "\n")
	isGenerated := func(line string) bool { return slices.Equal(strings.Fields(line), strings.Fields(allowAuthorSetting)) }
	keyIndex := slices.IndexFunc(lines, isGenerated)
	if keyIndex < 0 || keyIndex+1 != policy.Source.Lines[allowAuthorKey] || approverCount <= int(policy.Approval.Count) {
		p.AllowAuthor = AllowAuthorRetained
		return nil
	}
	lines[keyIndex] = ""
	if !hasOtherApprovalKeys(policy) {
		lines[policy.Source.Lines["approval"]-1] = ""
	}
	p.AllowAuthor = AllowAuthorRemoved
	p.edits = append(p.edits, fileEdit{policies.File, strings.Join(lines, "")})
	return nil
}

// hasOtherApprovalKeys reports whether the approval section of policy sets any key other than allow_author.
func hasOtherApprovalKeys(policy *policies.Policy) bool {
	for key := range policy.Source.Lines {
		if strings.HasPrefix(key, "approval.") && key != allowAuthorKey {
			return true
		}
	}
	return false
}

// appendLine appends line to content, with the line ending that content uses.
func appendLine(content, line string) string {
	if content != "" && !strings.HasSuffix(content, "\n") {
		line = "\n" + line
	}
	if strings.Contains(content, "\r\n") {
		line = strings.ReplaceAll(line, "\n", "\r\n")
	}
	return content + line
}

// readCommittedFile returns the content of the file name in HEAD, or nil if HEAD does not have it.
func readCommittedFile(repo *git.Repo, name string) []byte {
	object, _ := repo.Read("HEAD:" + name) // the error of a missing file leaves Data nil
	return object.Data
}

func normalizeLineEndings(content string) string { return strings.ReplaceAll(content, "\r\n", "\n") }

// hasUserEdits reports whether the file in the working tree differs from both HEAD and e.content.
func (e fileEdit) hasUserEdits(repo *git.Repo) bool {
	onDisk, err := readWorkingFile(repo, e.name)
	if err != nil {
		return true
	}
	current := normalizeLineEndings(string(onDisk))
	return current != normalizeLineEndings(string(readCommittedFile(repo, e.name))) && current != normalizeLineEndings(e.content)
}

// matchLineEndings returns e.content with CRLF line endings if core.autocrlf gave them to the file in the working tree.
func (e fileEdit) matchLineEndings(repo *git.Repo) string {
	onDisk, _ := readWorkingFile(repo, e.name) // an unreadable file has no line endings to match
	if bytes.Contains(onDisk, []byte("\r\n")) && !strings.Contains(e.content, "\r\n") {
		return strings.ReplaceAll(e.content, "\n", "\r\n")
	}
	return e.content
}
