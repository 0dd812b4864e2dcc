package git

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// FileContent is a file to commit. Path must not need quoting in a fast-import stream.
type FileContent struct {
	Path string
	Data []byte
}

// importRef is the ref on which fast-import builds commits. Each stream resets it at the end, so it is never written.
const importRef = "refs/sentinel/import"

// CommitFiles creates a commit that sets files on top of parent, which may be the empty ID. It updates no ref.
func (r *Repo) CommitFiles(ctx context.Context, parent ID, message string, files []FileContent) (ID, error) {
	committer := ParsePerson(r.Config.Get("user.name") + "<" + r.Config.Get("user.email") + ">")
	sanitizer := strings.NewReplacer("\n", " ", "<", "", ">", "")
	var stream bytes.Buffer
	fmt.Fprintf(&stream, "commit %s\nmark :1\ncommitter %s <%s> %d +0000\ndata %d\n%s\n", importRef,
		sanitizer.Replace(cmp.Or(committer.Name, "Sentinel")), sanitizer.Replace(committer.Email), time.Now().Unix(), len(message), message)
	if parent != "" {
		fmt.Fprintf(&stream, "from %s\n", parent)
	}
	for _, file := range files {
		fmt.Fprintf(&stream, "M 100644 inline %s\ndata %d\n%s\n", file.Path, len(file.Data), file.Data)
	}
	stream.WriteString("\nget-mark :1\n")
	ids, err := r.runFastImport(ctx, &stream)
	if err != nil {
		return "", err
	}
	return ids[0], nil
}

// runFastImport imports stream and returns the ids that its get-mark commands print.
func (r runner) runFastImport(ctx context.Context, stream io.Reader, config ...string) ([]ID, error) {
	output, err := r.runCommand(ctx, commandSpec{
		config: config,
		args:   []string{"fast-import", "--quiet", "--done"},
		stdin:  io.MultiReader(stream, strings.NewReader("reset "+importRef+"\n\ndone\n")),
	})
	if err != nil {
		return nil, err
	}
	return splitIDs(output), nil
}

// CommitTree creates a commit of tree with the user as committer, signed if commit.gpgsign is set. It updates no ref.
func (r *Repo) CommitTree(ctx context.Context, tree, parent ID, author Person, message string, mergeParents ...ID) (ID, error) {
	spec := commandSpec{args: []string{"commit-tree", string(tree), "-p", string(parent)}, stdin: strings.NewReader(message)}
	for _, mergeParent := range mergeParents {
		spec.args = append(spec.args, "-p", string(mergeParent))
	}
	if slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(r.Config.Get("commit.gpgsign"))) {
		spec.args = append(spec.args, "-S")
	}
	if author.Name != "" {
		spec.env = []string{"GIT_AUTHOR_NAME=" + author.Name, "GIT_AUTHOR_EMAIL=" + author.Email}
	}
	return r.runForID(ctx, spec)
}

// CommitPaths commits the working tree's version of paths. Other staged changes remain staged.
func (r *Repo) CommitPaths(ctx context.Context, message string, paths []string) error {
	if err := r.runLockingCommand(ctx, r.runner, commandSpec{args: append([]string{"add", "--force", "--"}, paths...)}); err != nil {
		return err
	}
	// Git locks the index while the hooks run. With a copy, a killed process leaves no stale lock.
	indexCopy, err := r.copyIndex()
	if err != nil {
		return err
	}
	_, err = r.runCommand(ctx, commandSpec{
		args: append([]string{"commit", "--quiet", "--only", "-m", message, "--"}, paths...),
		env:  []string{"GIT_INDEX_FILE=" + indexCopy},
	})
	return err
}
