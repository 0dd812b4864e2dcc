package profile

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// pathResolver maps the file names in a report to the paths of a tree. Report.Resolve documents its fields.
type pathResolver struct {
	files       git.Files
	root        string
	directories []string
	readErr     error
}

// pathCandidates maps a file name in a report to the paths that it may denote.
type pathCandidates map[string][]string

// NormalizePath converts a file URL or a Windows path to a clean, slash-separated path.
func NormalizePath(name string) string {
	if parsed, err := url.Parse(name); err == nil && parsed.Scheme == "file" {
		name = parsed.Path
	}
	name = strings.ReplaceAll(name, `\`, "/")
	if hasDriveLetter := len(name) > 1 && name[1] == ':'; hasDriveLetter {
		name = "/" + strings.ToUpper(name[:1]) + name[1:]
	}
	return path.Clean(name)
}

// resolvePaths returns the report's blocks by tree path, and omits files that are not in the tree.
func (r *pathResolver) resolvePaths(report Report) (Profile, error) {
	names := slices.Sorted(maps.Keys(report.Files))
	matches := r.matchByDirectory(r.expandNames(report))
	if len(matches) == 0 {
		matches = r.matchBySuffix(names)
	}
	resolved := Profile{}
	for _, name := range names {
		paths := matches[name]
		if len(paths) > 1 {
			return nil, fmt.Errorf("its path %s is ambiguous: it could be %s or %s. "+
				"Configure the tool to write paths relative to the repository root, or set the suite's dir", name, paths[0], paths[1])
		}
		if len(paths) == 1 {
			resolved[paths[0]] = append(resolved[paths[0]], report.Files[name]...)
		}
	}
	return Merge(resolved), nil
}

func (r *pathResolver) isTracked(name string) bool {
	entry, err := r.files.FindEntry(name)
	if err != nil {
		r.readErr = err
	}
	return entry.Mode.IsRegular()
}

// listFiles returns the paths of all regular files. It reads the entire tree.
func (r *pathResolver) listFiles() []string {
	entries, err := r.files.ListRecursive(".")
	r.readErr = errors.Join(r.readErr, err)
	var names []string
	for _, entry := range entries {
		if entry.Mode.IsRegular() {
			names = append(names, entry.Path)
		}
	}
	return names
}

// expandNames applies Cobertura's source roots, or the Go module directories, to the report's file names.
func (r *pathResolver) expandNames(report Report) pathCandidates {
	var moduleDirectories map[string][]string
	if report.IsGo {
		moduleDirectories = r.findGoModules()
	}
	candidates := pathCandidates{}
	for name := range report.Files {
		normalized := NormalizePath(name)
		for _, sourceRoot := range report.SourceRoots {
			if !path.IsAbs(normalized) {
				candidates[name] = append(candidates[name], path.Join(NormalizePath(sourceRoot), normalized))
			}
		}
		for modulePath := path.Dir(normalized); len(modulePath) > 1 && candidates[name] == nil; modulePath = path.Dir(modulePath) {
			for _, directory := range moduleDirectories[modulePath] {
				candidates[name] = append(candidates[name], path.Join(r.root, directory, normalized[len(modulePath):]))
			}
		}
		if candidates[name] == nil {
			candidates[name] = []string{normalized}
		}
	}
	return candidates
}

// findGoModules maps each module path to the directories whose go.mod declares it.
func (r *pathResolver) findGoModules() map[string][]string {
	directories := map[string][]string{}
	for _, name := range r.listFiles() {
		if path.Base(name) == "go.mod" && !strings.Contains("/"+name, "/testdata/") {
			content, _ := r.files.Read(name) // An unreadable go.mod declares no module path.
			modulePath := modfile.ModulePath(content)
			directories[modulePath] = append(directories[modulePath], path.Dir(name))
		}
	}
	return directories
}

// matchByDirectory resolves all candidates against the one element of r.directories that matches the most names.
func (r *pathResolver) matchByDirectory(candidates pathCandidates) pathCandidates {
	var bestMatches pathCandidates
	for _, directory := range r.directories {
		prefix := r.inferForeignPrefix(candidates, directory)
		matches := pathCandidates{}
		for name, paths := range candidates {
			for _, file := range paths {
				switch {
				case strings.HasPrefix(file, r.root+"/"):
					file = file[len(r.root)+1:]
				case prefix != "" && strings.HasPrefix(file, prefix):
					file = path.Join(directory, file[len(prefix):])
				case !path.IsAbs(file):
					file = path.Join(directory, file)
				}
				if r.isTracked(file) && !slices.Contains(matches[name], file) {
					matches[name] = append(matches[name], file)
				}
			}
		}
		if len(matches) > len(bestMatches) {
			bestMatches = matches
		}
	}
	return bestMatches
}

// inferForeignPrefix returns the absolute path that directory had on the machine that wrote the report, or "".
func (r *pathResolver) inferForeignPrefix(candidates pathCandidates, directory string) string {
	matchCounts := map[string]int{}
	for _, paths := range candidates {
		for _, file := range paths {
			if !path.IsAbs(file) || strings.HasPrefix(file, r.root+"/") {
				continue
			}
			for i := range len(file) {
				if file[i] == '/' && !strings.Contains(file[:i+1], "/node_modules/") && r.isTracked(path.Join(directory, file[i+1:])) {
					matchCounts[file[:i+1]]++
				}
			}
		}
	}
	bestPrefix := ""
	// In sorted order, a tie goes to the shorter prefix, which leaves more of each path matched.
	for _, prefix := range slices.Sorted(maps.Keys(matchCounts)) {
		if matchCounts[prefix] > matchCounts[bestPrefix] {
			bestPrefix = prefix
		}
	}
	return bestPrefix
}

// matchBySuffix resolves names that are relative to an unknown source directory. If several
// paths end in a name, it selects those in the source directory that matches the most names.
func (r *pathResolver) matchBySuffix(names []string) pathCandidates {
	filesByBaseName := map[string][]string{}
	for _, file := range r.listFiles() {
		filesByBaseName[path.Base(file)] = append(filesByBaseName[path.Base(file)], file)
	}
	sourceDirectories := map[string][]string{}
	matchCounts := map[string]int{}
	for _, name := range names {
		normalized := NormalizePath(name)
		for _, file := range filesByBaseName[path.Base(normalized)] {
			if directory, ok := strings.CutSuffix("/"+file, "/"+normalized); ok {
				sourceDirectories[name] = append(sourceDirectories[name], directory)
				matchCounts[directory]++
			}
		}
	}
	matches := pathCandidates{}
	for name, directories := range sourceDirectories {
		bestDirectory := slices.MaxFunc(directories, func(a, b string) int { return matchCounts[a] - matchCounts[b] })
		for _, directory := range directories {
			if matchCounts[directory] == matchCounts[bestDirectory] {
				matches[name] = append(matches[name], strings.TrimPrefix(path.Join(directory, NormalizePath(name)), "/"))
			}
		}
	}
	return matches
}
