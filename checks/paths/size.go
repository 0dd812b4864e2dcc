package paths

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/policies"
)

const (
	oversizedRule = "oversized-file"
	// maxPointerBytes is the size limit of a pointer file in the Git LFS specification.
	maxPointerBytes = 1024
)

// sizeFunc returns the size of a blob, or of the object that it points to.
type sizeFunc func(*git.Repo, git.ID) (policies.Size, error)

func getBlobSize(repo *git.Repo, blob git.ID) (policies.Size, error) {
	object, err := repo.Stat(string(blob))
	if err != nil {
		return 0, err
	}
	return policies.Size(object.Size), nil
}

// getLFSSize returns the size that the LFS pointer blob declares, or the blob's size if it is not a pointer.
func getLFSSize(repo *git.Repo, blob git.ID) (policies.Size, error) {
	size, err := getBlobSize(repo, blob)
	if err != nil {
		return 0, err
	}
	if size >= maxPointerBytes {
		return size, nil
	}
	object, err := repo.Read(string(blob))
	if err != nil {
		return 0, err
	}
	pointer := string(object.Data)
	_, sizeField, hasSize := strings.Cut(pointer, "\nsize ")
	if hasSize && strings.HasPrefix(pointer, "version https://git-lfs.github.com/spec/") {
		if declaredSize, parseErr := strconv.ParseInt(strings.TrimSpace(sizeField), 10, 64); parseErr == nil {
			size = policies.Size(declaredSize)
		}
	}
	return size, nil
}

func exceedsLimit(size, limit policies.Size) bool { return limit > 0 && size > limit }

// checkFileSizes reports the files of the net diff that exceed a size limit and have grown.
func checkFileSizes(ctx context.Context, in *checks.Input, files []git.FileDiff) ([]checks.Finding, error) {
	limits := in.Policy.Paths
	if limits.MaxSize+limits.WarnSize+limits.MaxLFSSize == 0 {
		return nil, nil
	}
	files = filterDiff(files, func(file git.FileDiff) bool { return !file.Mode.IsRegular() || file.ID == file.OldID })
	sizes, err := getBlobSizes(ctx, in.Repo, files)
	if err != nil {
		return nil, err
	}
	var findings []checks.Finding
	for i, file := range files {
		size := sizes[i]
		getSize := sizeFunc(getBlobSize)
		finding := checks.Finding{Rule: oversizedRule, Severity: policies.High, Path: file.Path}
		switch {
		case exceedsLimit(size, limits.MaxSize):
			finding.Message = formatExcess(size, limits.MaxSize) + ": leave it out, or store it with git lfs track"
		case exceedsLimit(size, limits.WarnSize):
			finding.Rule = "large-file"
			finding.Severity = policies.Info
			finding.Message = fmt.Sprintf("it is %s, which every clone will store permanently", size)
		case limits.MaxLFSSize > 0 && size < maxPointerBytes:
			size, err = getLFSSize(in.Repo, file.ID)
			if err != nil {
				return nil, err
			}
			if size == sizes[i] || !exceedsLimit(size, limits.MaxLFSSize) {
				continue
			}
			finding.Message = formatExcess(size, limits.MaxLFSSize) + " for Git LFS: store it elsewhere"
			getSize = getLFSSize
		default:
			continue
		}
		isLarger, err := hasGrown(in, file, size, getSize)
		if err != nil {
			return nil, err
		}
		if isLarger {
			findings = append(findings, finding)
		}
	}
	return findings, nil
}

func formatExcess(size, limit policies.Size) string {
	if size.String() == limit.String() {
		return fmt.Sprintf("it is just over the limit of %s", limit)
	}
	return fmt.Sprintf("it is %s, over the limit of %s", size, limit)
}

func getBlobSizes(ctx context.Context, repo *git.Repo, files []git.FileDiff) ([]policies.Size, error) {
	blobs := make([]git.ID, len(files))
	for i, file := range files {
		blobs[i] = file.ID
	}
	byteCounts, err := repo.ReadBlobSizes(ctx, blobs)
	if err != nil {
		return nil, err
	}
	sizes := make([]policies.Size, len(byteCounts))
	for i, byteCount := range byteCounts {
		sizes[i] = policies.Size(byteCount)
	}
	return sizes, nil
}

// hasGrown reports whether size exceeds the size of the file's previous version, and of its version in every
// base tree.
func hasGrown(in *checks.Input, file git.FileDiff, size policies.Size, getSize sizeFunc) (bool, error) {
	baseEntries, err := listVersions(in, in.ListBaseTrees(), file.Path)
	if err != nil {
		return false, err
	}
	for _, entry := range append(baseEntries, git.Entry{Mode: file.OldMode, ID: file.OldID}) {
		if entry.ID == "" || !entry.Mode.IsRegular() {
			continue
		}
		baseSize, err := getSize(in.Repo, entry.ID)
		if err != nil {
			return false, err
		}
		if baseSize >= size {
			return false, nil
		}
	}
	return true, nil
}
