package git

import (
	"context"
	"strings"
)

// FindFilesContaining lists the files of tree, at or below dir, that contain one of words as a whole word, ignoring case.
func (r *Repo) FindFilesContaining(ctx context.Context, tree ID, dir string, words []string) ([]string, error) {
	matches, err := r.runForList(ctx, commandSpec{
		args: []string{
			"grep", "-l", "-z", "-i", "-w", "-F", "-a", "--full-name", "--no-color", "--no-recurse-submodules",
			"-f", "-", string(tree), "--", dir,
		},
		stdin: strings.NewReader(strings.Join(words, "\n")),
	})
	if err != nil && !hasExitStatus(err, 1) {
		return nil, err
	}
	for i, match := range matches {
		matches[i] = strings.TrimPrefix(match, string(tree)+":")
	}
	return matches, nil
}
