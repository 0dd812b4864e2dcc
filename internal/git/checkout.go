package git

import (
	"bytes"
	"compress/zlib"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
)

// AttributesFile is the name of the file that sets attributes for its directory and the directories below it.
const AttributesFile = ".gitattributes"

// Checkout writes files to dir, replacing existing ones. It uses stateDir, which no other process may use,
// for temporary files. The repository's filters, such as LFS, apply; its hooks and index are not used.
func (r *Repo) Checkout(ctx context.Context, files []IndexEntry, dir, stateDir string) error {
	var index bytes.Buffer
	if err := r.WriteIndex(&index, files); err != nil {
		return err
	}
	indexPath := filepath.Join(stateDir, "pending")
	defer func() { _ = os.Remove(indexPath) }()
	if err := errors.Join(os.WriteFile(indexPath, index.Bytes(), 0o600), removeAttributesFiles(files, dir)); err != nil {
		return err
	}
	if r.Config.isPartialClone() { // a diff fetches missing blobs in one request; checkout-index would fetch them one by one
		if _, err := r.runInCheckout(ctx, dir, indexPath, "", "diff-index", "--cached", "--shortstat", string(r.EmptyTree()), "--"); err != nil {
			return err
		}
	}
	_, err := r.runInCheckout(ctx, dir, indexPath, "", "checkout-index", "--force", "--all")
	return err
}

// removeAttributesFiles removes from dir the attributes files that files replace. Git would read them in preference to the index.
func removeAttributesFiles(files []IndexEntry, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, file := range files {
		if path.Base(file.Path) != AttributesFile {
			continue
		}
		if err := root.RemoveAll(file.Path); err != nil {
			return err
		}
	}
	return nil
}

// runInCheckout runs git with dir as its working tree and indexPath as its index.
func (r *Repo) runInCheckout(ctx context.Context, dir, indexPath, stdin string, args ...string) (string, error) {
	return runner{dir: dir, env: r.env}.runCommand(ctx, commandSpec{
		config: []string{
			"core.hooksPath=" + filepath.Join(filepath.Dir(indexPath), "hooks"), "core.fsmonitor=false", "core.untrackedCache=false",
			"core.sparseCheckout=false", "index.sparse=false", "core.splitIndex=false", "core.ignoreStat=false",
			"core.trustctime=true", "core.checkStat=default", "core.autocrlf=false", "core.eol=lf", "core.fsync=none",
		},
		args:           args,
		env:            []string{"GIT_DIR=" + r.GitDir, "GIT_WORK_TREE=" + dir, "GIT_INDEX_FILE=" + indexPath},
		stdin:          strings.NewReader(stdin),
		killWithParent: true, // an orphaned process would write into the next run's checkout
	})
}

// WriteCheckoutTree writes the content of the checkout dir, whose index is in stateDir, as a tree.
// It omits ignored files, and records submodules at the given commits.
func (r *Repo) WriteCheckoutTree(ctx context.Context, dir, stateDir string, submodules []Entry) (ID, error) {
	indexPath := filepath.Join(stateDir, "captured")
	_ = os.Remove(indexPath) // an earlier call may have left both files
	_ = os.Remove(indexPath + ".lock")
	if err := LinkIndex(filepath.Join(stateDir, "index"), indexPath); err != nil {
		return "", err
	}
	if _, err := r.runInCheckout(ctx, dir, indexPath, "", "add", "--all"); err != nil {
		return "", err
	}
	if len(submodules) > 0 {
		if _, err := r.runInCheckout(ctx, dir, indexPath, formatIndexInfo(submodules), "update-index", "-z", "--index-info"); err != nil {
			return "", err
		}
	}
	tree, err := r.runInCheckout(ctx, dir, indexPath, "", "write-tree")
	if err != nil {
		return "", err
	}
	return ID(strings.TrimSpace(tree)), nil
}

// LinkIndex creates newPath as a hard link to the index at indexPath, or as a copy if linking
// fails. Sharing is safe because git replaces an index file and never writes into it.
func LinkIndex(indexPath, newPath string) error {
	if os.Link(indexPath, newPath) == nil {
		return nil
	}
	return copyIndexFile(indexPath, newPath)
}

// copyIndexFile preserves the mtime of source, which git uses to detect racily clean entries.
func copyIndexFile(source, destination string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	if err := os.WriteFile(destination, data, 0o600); err != nil {
		return err
	}
	return os.Chtimes(destination, time.Time{}, info.ModTime())
}

// InitCheckoutRepo makes dir a separate repository, without an index, whose only commit has tree.
// Tools that run git in dir then work, and their writes do not reach r.
func (r *Repo) InitCheckoutRepo(tree ID, dir string) error {
	config := "[core]\nrepositoryformatversion = 1\nautocrlf = false\n[gc]\nauto = 0\n"
	if r.isSHA256 {
		config += "[extensions]\nobjectformat = sha256\n"
	}
	const identity = "Sentinel <sentinel@localhost> 946684800 +0000"
	id, object := r.encodeLooseCommit(fmt.Sprintf("tree %s\nauthor %s\ncommitter %[2]s\n\nSnapshot\n", tree, identity))
	return writeFiles(filepath.Join(dir, ".git"), map[string]string{
		"HEAD":                               "ref: refs/heads/snapshot\n",
		"config":                             config,
		"objects/info/alternates":            r.objectDir + "\n",
		path.Join("objects", id[:2], id[2:]): object,
		"refs/heads/snapshot":                id + "\n",
	})
}

// writeFiles writes contentByName below dir, creating directories as needed.
func writeFiles(dir string, contentByName map[string]string) error {
	for name, content := range contentByName {
		file := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// encodeLooseCommit returns the id and the loose object file of a commit with content, without starting `git hash-object`.
func (r *Repo) encodeLooseCommit(content string) (id, file string) {
	object := fmt.Appendf(nil, "commit %d\x00%s", len(content), content)
	hash := r.newHash()
	_, _ = hash.Write(object)
	var compressed strings.Builder // writes to it cannot fail
	writer, _ := zlib.NewWriterLevel(&compressed, zlib.NoCompression)
	_, _ = writer.Write(object)
	_ = writer.Close()
	return hex.EncodeToString(hash.Sum(nil)), compressed.String()
}
