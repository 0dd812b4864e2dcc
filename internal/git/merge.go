package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/proc"
)

// MergeTrees performs a three-way merge of the trees ours and theirs with base.
// If there is a conflict, isClean is false and tree contains conflict markers.
func (r *Repo) MergeTrees(ctx context.Context, base, ours, theirs ID) (tree ID, isClean bool, err error) {
	switch {
	case base == ours || ours == theirs:
		return theirs, true, nil
	case base == theirs:
		return ours, true, nil
	}
	isolated, err := r.newIsolatedRunner(ctx, base, ours, theirs)
	if err != nil {
		return "", false, err
	}
	// Before git 2.45, merge-tree accepts only commits. They are written to a temporary object directory.
	tempObjectDir, err := r.CreateTempDir()
	if err != nil {
		return "", false, err
	}
	var stream strings.Builder
	for i, tree := range []ID{base, ours, theirs} {
		fmt.Fprintf(&stream, "commit %s\nmark :%d\ncommitter - <> 0 +0000\ndata 0\n", importRef, i+1)
		if i > 0 {
			stream.WriteString("from :1\n")
		}
		fmt.Fprintf(&stream, "M 040000 %s \"\"\n\nget-mark :%d\n", tree, i+1)
	}
	importer := isolated
	importer.env = append(slices.Clone(isolated.env), "GIT_OBJECT_DIRECTORY="+tempObjectDir, r.formatAlternatesVariable(r.objectDir))
	commits, err := importer.runFastImport(ctx, strings.NewReader(stream.String()), "fastimport.unpackLimit=0")
	if err != nil {
		return "", false, err
	}
	output, err := isolated.runCommand(ctx, commandSpec{
		args: []string{"merge-tree", "--write-tree", "--no-messages", string(commits[1]), string(commits[2])},
		env:  []string{r.formatAlternatesVariable(tempObjectDir)},
	})
	firstLine, _, _ := strings.Cut(output, "\n")
	if tree, ok := ParseID(firstLine); ok && (err == nil || hasExitStatus(err, 1)) {
		return tree, err == nil, nil
	}
	return "", false, fmt.Errorf("merging trees: %w", err)
}

// MergeText performs a three-way merge of the texts ours and theirs with base. isClean is false for a conflict or binary content.
func (r *Repo) MergeText(ctx context.Context, base, ours, theirs string) (merged string, isClean bool, err error) {
	const maxConflictStatus = 127 // the exit status of merge-file is the number of conflicts, up to this value
	if strings.Contains(base+ours+theirs, "\x00") {
		return "", false, nil
	}
	dir, err := r.CreateTempDir()
	if err != nil {
		return "", false, err
	}
	if err := writeFiles(dir, map[string]string{"ours": ours, "base": base, "theirs": theirs}); err != nil {
		return "", false, err
	}
	args := []string{"merge-file", "--quiet", "--stdout", filepath.Join(dir, "ours"), filepath.Join(dir, "base"), filepath.Join(dir, "theirs")}
	merged, err = r.runCommand(ctx, commandSpec{args: args})
	if gitErr, ok := errors.AsType[*Error](err); ok && gitErr.Status >= 1 && gitErr.Status <= maxConflictStatus {
		return "", false, nil
	}
	if err != nil {
		return "", false, err
	}
	return merged, true, nil
}

// newIsolatedRunner returns a runner that reads the objects of r, including those that differ between trees, but none
// of its configuration or attributes: a merge driver could hide a conflict, and a -diff attribute a changed line.
func (r *Repo) newIsolatedRunner(ctx context.Context, trees ...ID) (runner, error) {
	if r.Config.isPartialClone() {
		for _, tree := range trees[1:] { // the isolated runner has no remote to fetch missing blobs from
			if _, err := r.Diff(ctx, trees[0], tree); err != nil {
				return runner{}, err
			}
		}
	}
	dir, err := r.CreateTempDir()
	if err != nil {
		return runner{}, err
	}
	config := "[core]\nbare = true\nattributesFile = " + os.DevNull + "\n"
	if sharing := r.Config.Get("core.sharedrepository"); sharing != "" {
		config += "sharedRepository = " + sharing + "\n"
	}
	if r.isSHA256 {
		config += "repositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n"
	}
	if err := os.Mkdir(filepath.Join(dir, "refs"), 0o700); err != nil {
		return runner{}, err
	}
	if err := writeFiles(dir, map[string]string{"HEAD": "ref: refs/heads/none\n", "config": config}); err != nil {
		return runner{}, err
	}
	env := append(normalizeEnv(proc.RemoveVariables(proc.Environ(), "GIT_ATTR_SOURCE")),
		"GIT_DIR="+dir, "GIT_OBJECT_DIRECTORY="+r.objectDir, r.formatAlternatesVariable(dir),
		"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_ATTR_NOSYSTEM=1")
	return runner{dir: dir, env: env}, nil
}
