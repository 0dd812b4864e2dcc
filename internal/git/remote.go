package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// Remote is a client for another repository.
type Remote struct {
	repo      *Repo
	nameOrURL string
	env       []string
}

// Remote returns a client for nameOrURL. It does not connect.
func (r *Repo) Remote(nameOrURL string) Remote {
	return Remote{repo: r, nameOrURL: nameOrURL, env: r.configureSSHMultiplexing()}
}

// ResolveRemoteURL returns the URL of nameOrURL after insteadOf rewriting, without connecting. The URL can contain a password.
func (r *Repo) ResolveRemoteURL(ctx context.Context, nameOrURL string) (string, error) {
	return r.runGit(ctx, "ls-remote", "--get-url", "--", nameOrURL)
}

// configureSSHMultiplexing returns variables that make this process's git commands share one SSH connection,
// so that the user unlocks or touches a key only once. The user's SSH configuration takes precedence.
func (r *Repo) configureSSHMultiplexing() []string {
	if runtime.GOOS == "windows" || r.Config.Get("core.sshcommand")+os.Getenv("GIT_SSH_COMMAND")+os.Getenv("GIT_SSH") != "" {
		return nil
	}
	dir, err := r.ensureTempRoot("/tmp") // the length of a socket path is limited
	if err != nil {
		return nil
	}
	configFile := filepath.Join(dir, "config")
	settings := "Include ~/.ssh/config /etc/ssh/ssh_config\nHost *\nControlMaster auto\nControlPersist 10\nControlPath " + dir + "/%C\n"
	if cache.WriteFile(configFile, []byte(settings)) != nil {
		return nil
	}
	return []string{"GIT_SSH_COMMAND=ssh -F " + text.QuoteShellWord(configFile)}
}

// ListRefs returns the remote's branches, its tags, the refs that match extraPatterns, and the
// target of its HEAD. An annotated tag also appears peeled, as NAME^{}. refs is never nil.
func (r Remote) ListRefs(ctx context.Context, extraPatterns ...string) (refs Refs, head string, err error) {
	args := append([]string{"ls-remote", "--symref", "--", r.nameOrURL, "HEAD", "refs/heads/*", "refs/tags/*"}, extraPatterns...)
	output, err := r.repo.runCommand(ctx, commandSpec{args: args, env: r.env})
	if err != nil {
		return Refs{}, "", err
	}
	refs = Refs{}
	for line := range strings.Lines(output) {
		value, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		if target, isSymbolic := strings.CutPrefix(value, "ref: "); isSymbolic && name == "HEAD" {
			head = target
		} else if id, ok := ParseID(value); ok && name != "HEAD" {
			refs[name] = id
		}
	}
	return refs, head, nil
}

// Fetch downloads the objects ids and updates no ref. With unshallow, a shallow clone gets its complete history.
func (r Remote) Fetch(ctx context.Context, ids []ID, unshallow bool) error {
	args := []string{"fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--refmap=",
		"--no-auto-gc", "--no-write-commit-graph", "--recurse-submodules=no", "--stdin"}
	if unshallow {
		args = append(args, "--unshallow")
	}
	if _, err := r.repo.runCommand(ctx, commandSpec{args: append(args, "--", r.nameOrURL), env: r.env, stdin: newLineReader(ids)}); err != nil {
		return err
	}
	if unshallow {
		_, err := os.Stat(filepath.Join(r.repo.CommonDir, "shallow")) // the file remains if the remote is shallow too
		r.repo.Shallow = err == nil
		r.repo.objects.stopProcess() // the process has cached the old shallow boundary
	}
	return nil
}

// RefUpdate changes Ref from Old to New. An empty Old creates the ref, and an empty New deletes it.
type RefUpdate struct {
	Ref      string
	Old, New ID
}

// PushRejectedError is the error for a push that the remote rejected.
type PushRejectedError struct{ Reason string }

func (r *PushRejectedError) Error() string { return "the remote refused: " + r.Reason }

// Push applies updates atomically, provided that each ref still has its Old value.
// It runs the clone's pre-push hook, which Git LFS needs.
func (r Remote) Push(ctx context.Context, updates ...RefUpdate) error {
	return r.pushUpdates(ctx, updates, "--verify")
}

// PushRecords is like Push, for refs that contain no code. It skips the pre-push hook, so that hook can call it.
func (r Remote) PushRecords(ctx context.Context, updates ...RefUpdate) error {
	return r.pushUpdates(ctx, updates, "--no-verify")
}

func (r Remote) pushUpdates(ctx context.Context, updates []RefUpdate, verifyOption string) error {
	args := []string{"push", "--porcelain", verifyOption, "--no-follow-tags", "--recurse-submodules=no"}
	if len(updates) > 1 {
		args = append(args, "--atomic")
	}
	var refspecs []string
	for _, update := range updates {
		args = append(args, fmt.Sprintf("--force-with-lease=%s:%s", update.Ref, update.Old))
		refspecs = append(refspecs, fmt.Sprintf("%s:%s", update.New, update.Ref))
	}
	config := []string{"push.pushOption=", "push.useForceIfIncludes=false", "push.autoSetupRemote=false"}
	if mirrorKey := "remote." + r.nameOrURL + ".mirror"; r.repo.Config.Get(mirrorKey) != "" {
		config = append(config, mirrorKey+"=false")
	}
	args = slices.Concat(args, []string{"--", r.nameOrURL}, refspecs)
	output, err := r.repo.runCommand(ctx, commandSpec{config: config, args: args, env: r.env})
	gitErr, ok := errors.AsType[*Error](err)
	if !ok {
		return err
	}
	for line := range strings.Lines(output) {
		if fields := strings.Split(strings.TrimSpace(line), "\t"); len(fields) == 3 && fields[0] == "!" {
			return &PushRejectedError{Reason: strings.TrimSpace(fields[2] + "\n" + extractRemoteMessages(gitErr.Stderr))}
		}
	}
	return err
}

// extractRemoteMessages returns the lines of stderr that start with "remote: ", without that prefix.
func extractRemoteMessages(stderr string) string {
	var messages strings.Builder
	for line := range strings.Lines(stderr) {
		if message, ok := strings.CutPrefix(line, "remote: "); ok {
			messages.WriteString(strings.TrimRight(message, " \n") + "\n")
		}
	}
	return messages.String()
}
