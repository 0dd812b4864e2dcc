package profile

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// Report is a parsed coverage report whose file names are as the tool wrote them.
type Report struct {
	Files Profile
	// SourceRoots are the directories to which Cobertura's file names are relative.
	SourceRoots []string
	// IsGo is true for a Go profile, whose file names are import paths.
	IsGo bool
}

// Resolve converts r to a profile of the tree files, without generated Go files. root is the absolute
// path at which the tree may have been checked out. directories are the candidates for the tool's
// working directory, most likely first. An error explains why r is not valid for the tree.
func (r Report) Resolve(files git.Files, diff []git.FileDiff, root string, directories []string) (Profile, error) {
	if r.Files.CountStatements().Total == 0 {
		return nil, errors.New("it is empty")
	}
	resolver := pathResolver{files: files, root: NormalizePath(root), directories: directories}
	resolved, err := resolver.resolvePaths(r)
	if resolver.readErr != nil {
		return nil, resolver.readErr
	}
	if err != nil {
		return nil, err
	}
	if len(resolved) == 0 {
		firstName := slices.Min(slices.Collect(maps.Keys(r.Files)))
		return nil, fmt.Errorf("it matches none of the repository's files; its first path is %s", firstName)
	}
	for _, file := range diff {
		for _, name := range []string{file.Path, file.OldPath} {
			blocks := resolved[name]
			if len(blocks) == 0 {
				continue
			}
			content, err := files.Read(name)
			lastLine := blocks[len(blocks)-1].StartLine
			if err == nil && lastLine > bytes.Count(content, []byte("\n"))+1 {
				return nil, fmt.Errorf("it is stale: it counts line %d of %s, which is past the end of that file", lastLine, name)
			}
		}
	}
	newlyGenerated := ListNewlyGeneratedFiles(files, diff)
	return resolved.ExcludeFiles(func(name string) bool {
		isFromLineDirective := r.IsGo && path.Ext(name) != ".go"
		return isFromLineDirective || (isGeneratedGoFile(files, name) && !slices.Contains(newlyGenerated, name))
	}), nil
}
