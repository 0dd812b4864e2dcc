package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/sentinel-gate/sentinel/internal/proc"
)

// A snapshot has no link to the user's files. It has private copies of them, each with a state directory
// below copiesDir. A copy is synchronised there, renamed to its destination in the snapshot ("attached"),
// and renamed back ("detached") before the next checkout, which would otherwise delete it.
const (
	copiesDir   = "copies"
	externalDir = "external" // mirrors the absolute paths of link targets outside the working tree

	copyDataName   = "data"
	copyHashesName = "hashes"
	copyPathsName  = "paths" // the source and the destination, separated by NUL
)

// privateCopy identifies a copy by two absolute paths.
type privateCopy struct{ source, destination string }

// CopyFromWorkTree copies a path of the working tree or beside it, such as ../sibling, to the same relative path in the
// snapshot, until the next Checkout. It does nothing if the snapshot has that path or the source does not exist.
func (s *Snapshot) CopyFromWorkTree(name string) error {
	return s.copyFromWorkTree(s.ctx, name)
}

func (s *Snapshot) copyFromWorkTree(ctx context.Context, name string) error {
	if s.repo.WorkTree == "" {
		return nil
	}
	request := privateCopy{source: filepath.Join(s.repo.WorkTree, filepath.FromSlash(name)), destination: s.Path(name)}
	if exists(request.source) && !isWithin(filepath.Join(s.slot.dir, "w"), request.destination) {
		return fmt.Errorf("%s is more than three directories above the repository, which a snapshot does not support", name)
	}
	for queue := []privateCopy{request}; len(queue) > 0; queue = queue[1:] {
		linkTargets, err := s.attachCopy(ctx, queue[0])
		if err != nil {
			return fmt.Errorf("copying %s: %w", queue[0].source, err)
		}
		queue = append(queue, linkTargets...)
	}
	return nil
}

// attachCopy synchronises c and moves it to its destination. It returns the copies that the links in c need.
func (s *Snapshot) attachCopy(ctx context.Context, c privateCopy) ([]privateCopy, error) {
	realSource, err := filepath.EvalSymlinks(c.source)
	if err != nil {
		return nil, nil //nolint:nilerr // the source is missing or a dangling link, so the snapshot lacks it too
	}
	externalRoot := filepath.Join(s.slot.dir, externalDir)
	if isWithin(externalRoot, c.destination) && !s.isInAttachedCopy(c.destination) {
		// The destination can exist only as the parent directory of other copies, which c includes.
		if err := s.detachCopies(c.destination); err != nil {
			return nil, err
		}
		if err := removeAll(c.destination); err != nil {
			return nil, err
		}
	}
	if exists(c.destination) || s.isInAttachedCopy(c.destination) {
		return nil, nil
	}
	paths := c.source + "\x00" + c.destination
	stateDir := filepath.Join(s.slot.dir, copiesDir, hashName(paths))
	if err := os.MkdirAll(stateDir, 0o700); err != nil {
		return nil, err
	}
	if pathsFile := filepath.Join(stateDir, copyPathsName); !exists(pathsFile) {
		if err := os.WriteFile(pathsFile, []byte(paths), 0o600); err != nil {
			return nil, err
		}
	}
	links := linkRewriter{snapshot: s, copy: c, realSource: realSource, required: map[string]privateCopy{}}
	syncer := synchronizer{ctx: ctx, excludedDirs: []string{filepath.Dir(s.slot.dir), s.repo.WorkTree}, rewriteLink: links.rewriteTarget}
	data := filepath.Join(stateDir, copyDataName)
	err = syncer.syncRoot(realSource, data, filepath.Join(stateDir, copyHashesName))
	s.slot.addedBytes += syncer.copiedBytes
	if err != nil {
		return nil, err
	}
	if !exists(data) { // the source is unreadable or a special file
		return nil, nil
	}
	if err := s.renameInSlot(data, c.destination); err != nil {
		return nil, err
	}
	s.attachedCopies = append(s.attachedCopies, c.destination)
	return links.listRequiredCopies(), nil
}

func (s *Snapshot) isInAttachedCopy(name string) bool {
	return slices.ContainsFunc(s.attachedCopies, func(root string) bool { return isWithin(root, name) })
}

// detachCopies moves the copies at or below dir back to their state directories, including
// those that an earlier process attached. It deletes a copy whose source no longer exists.
func (s *Snapshot) detachCopies(dir string) error {
	s.attachedCopies = slices.DeleteFunc(s.attachedCopies, func(root string) bool { return isWithin(dir, root) })
	entries, err := os.ReadDir(filepath.Join(s.slot.dir, copiesDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		stateDir := filepath.Join(s.slot.dir, copiesDir, entry.Name())
		paths, _ := os.ReadFile(filepath.Join(stateDir, copyPathsName)) // an unreadable file names no source
		source, destination, _ := strings.Cut(string(paths), "\x00")
		data := filepath.Join(stateDir, copyDataName)
		if !exists(source) {
			if err := removeAll(stateDir); err != nil {
				return err
			}
		} else if isWithin(dir, destination) && !exists(data) {
			_ = s.renameInSlot(destination, data) // if a tool has removed the copy, it is created again
		}
	}
	return nil
}

// renameInSlot renames oldPath to newPath and creates its parent. It follows no link out of the slot's directory.
func (s *Snapshot) renameInSlot(oldPath, newPath string) error {
	root, err := os.OpenRoot(s.slot.dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	prefix := s.slot.dir + string(filepath.Separator)
	oldPath = strings.TrimPrefix(oldPath, prefix)
	newPath = strings.TrimPrefix(newPath, prefix)
	if err := root.MkdirAll(filepath.Dir(newPath), 0o700); err != nil {
		return err
	}
	return root.Rename(oldPath, newPath)
}

// redirectTrackedLink repoints the checked-out link name at the snapshot if its target is in the user's working tree.
func (s *Snapshot) redirectTrackedLink(ctx context.Context, name string) error {
	link := s.Path(name)
	target, err := os.Readlink(link)
	if err != nil || s.repo.WorkTree == "" {
		return nil //nolint:nilerr // with core.symlinks=false, git writes a regular file
	}
	target = resolveTarget(link, target)
	if isWithin(s.slot.dir, target) {
		return nil
	}
	target = resolveExistingPrefix(target)
	relativePath, ok := relativeTo(s.repo.WorkTree, target)
	if !ok {
		return nil
	}
	if err := errors.Join(os.Remove(link), os.Symlink(s.Path(relativePath), link)); err != nil {
		return err
	}
	return s.copyFromWorkTree(ctx, relativePath)
}

// linkRewriter computes the targets of the links in one copy, so that none leads to a file that the user can write.
type linkRewriter struct {
	snapshot   *Snapshot
	copy       privateCopy
	realSource string // copy.source with its links resolved

	mutex    sync.Mutex
	required map[string]privateCopy // by destination
}

// rewriteTarget returns the new target for the link at relativePath, whose target in the source is target.
func (r *linkRewriter) rewriteTarget(relativePath, target string) string {
	s := r.snapshot
	if !filepath.IsAbs(target) {
		destination := resolveTarget(filepath.Join(r.copy.destination, relativePath), target)
		if isWithin(r.copy.destination, destination) {
			return target
		}
		if name, ok := relativeTo(s.Dir, destination); ok && isWithin(s.Dir, r.copy.destination) {
			r.requireNodeModules(name)
			return target
		}
	}
	realTarget := resolveExistingPrefix(resolveTarget(filepath.Join(r.realSource, relativePath), target))
	if name, ok := relativeTo(r.realSource, realTarget); ok {
		return filepath.Join(r.copy.destination, name)
	}
	if name, ok := relativeTo(s.repo.WorkTree, realTarget); ok {
		r.requireNodeModules(name)
		return s.Path(name)
	}
	if info, err := os.Stat(realTarget); err == nil && !isModifiable(realTarget, info) {
		return realTarget
	}
	if slices.Contains(splitPath(filepath.Join(r.copy.source, relativePath)), nodeModulesName) {
		// Node resolves a linked package's imports in the node_modules directories above its real path.
		for dir := filepath.Dir(realTarget); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			r.requireExternal(filepath.Join(dir, nodeModulesName))
		}
	}
	return r.requireExternal(realTarget)
}

// requireNodeModules requests the outermost node_modules in name, a path relative to the working tree.
// With pnpm, the packages in a nested node_modules are links into the one at the root.
func (r *linkRewriter) requireNodeModules(name string) {
	components := splitPath(name)
	if i := slices.Index(components, nodeModulesName); i >= 0 {
		dir := filepath.Join(components[:i+1]...)
		r.requireCopy(privateCopy{source: filepath.Join(r.snapshot.repo.WorkTree, dir), destination: r.snapshot.Path(dir)})
	}
}

// requireExternal requests a copy of source, an absolute path outside the working tree, and returns its destination.
func (r *linkRewriter) requireExternal(source string) string {
	volume := filepath.VolumeName(source)
	destination := filepath.Join(r.snapshot.slot.dir, externalDir, strings.Trim(volume, `:\`), source[len(volume):])
	r.requireCopy(privateCopy{source: source, destination: destination})
	return destination
}

func (r *linkRewriter) requireCopy(c privateCopy) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.required[c.destination] = c
}

// listRequiredCopies returns the requested copies, parents before children.
func (r *linkRewriter) listRequiredCopies() []privateCopy {
	return slices.SortedFunc(maps.Values(r.required), func(a, b privateCopy) int { return strings.Compare(a.destination, b.destination) })
}

// isModifiable reports whether name is a file or directory that a tool could alter. Devices and system
// directories, including a shared one such as /tmp, are not the user's files and are never copied.
func isModifiable(name string, info fs.FileInfo) bool {
	if info.IsDir() {
		return info.Mode()&fs.ModeSticky == 0 && name != filepath.Dir(name) && proc.IsWritable(name)
	}
	return info.Mode().IsRegular() && proc.IsWritable(filepath.Dir(name))
}
