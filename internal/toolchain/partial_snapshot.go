package toolchain

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// selectPartialFiles returns the entries of tree that the script needs to process files.
// isSufficient is false if it may need the whole tree.
func (s Script) selectPartialFiles(repo *git.Repo, tree git.Files, files []string) (entries []git.Entry, isSufficient bool, err error) {
	var analysis *fileLocalScript
	if s.command.Reads == nil {
		if s.TakesArgs || s.command.ChecksMessages() {
			analysis = analyzeFileLocalScript(s.Line)
		}
		if analysis == nil {
			return nil, false, nil
		}
	}
	entries, err = s.listReadableFiles(repo, tree, files)
	if err != nil {
		return nil, false, err
	}
	return entries, analysis == nil || analysis.readsOnly(tree, s.command.Dir, entries), nil
}

// listReadableFiles returns, sorted by path: files, the settings files in their directories and
// above, the files that the command line names, the command's reads, and the targets of links among these.
func (s Script) listReadableFiles(repo *git.Repo, tree git.Files, files []string) ([]git.Entry, error) {
	set := entrySet{tree: tree, entries: map[string]git.Entry{}}
	for _, word := range s.Words {
		set.addFile(path.Join(s.command.Dir, trimOptionName(word)))
	}
	dirs := map[string]bool{path.Clean(s.command.Dir): true}
	for _, file := range files {
		set.addFile(file)
		dirs[path.Dir(file)] = true
	}
	for dir := range maps.Clone(dirs) {
		for _, ancestor := range ListAncestors(dir) {
			dirs[ancestor] = true
		}
	}
	for dir := range dirs {
		set.addMatching(tree.ListDirectory, dir, isSettingsFile)
	}
	for _, glob := range s.command.Reads {
		pattern := strings.Trim(path.Clean(string(glob)), "/")
		dir, _ := doublestar.SplitPattern(pattern + "/**")
		set.addFile(pattern)
		set.addMatching(tree.ListRecursive, dir, func(name string) bool {
			return doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"/**", name)
		})
	}
	for _, entry := range slices.Collect(maps.Values(set.entries)) {
		if entry.Mode != git.ModeSymlink {
			continue
		}
		link, err := repo.Read(string(entry.ID))
		if err != nil {
			return nil, err
		}
		set.addFile(path.Join(path.Dir(entry.Path), string(link.Data)))
	}
	if set.err != nil {
		return nil, set.err
	}
	return slices.SortedFunc(maps.Values(set.entries), func(a, b git.Entry) int { return strings.Compare(a.Path, b.Path) }), nil
}

// trimOptionName returns the value of a word such as --config=FILE, and any other word unchanged.
func trimOptionName(word string) string { return word[strings.LastIndexByte(word, '=')+1:] }

// entrySet collects files of a tree by path. err is the last failed lookup.
type entrySet struct {
	tree    git.Files
	entries map[string]git.Entry
	err     error
}

func (s *entrySet) addFile(name string) {
	entry, err := s.tree.FindEntry(name)
	if err != nil {
		s.err = err
	}
	if entry.ID != "" && entry.Mode != git.ModeDir {
		s.entries[entry.Path] = entry
	}
}

// addMatching adds the files of list(dir) whose paths satisfy matches.
func (s *entrySet) addMatching(list func(dir string) ([]git.Entry, error), dir string, matches func(name string) bool) {
	entries, err := list(dir)
	if err != nil {
		s.err = err
	}
	for _, entry := range entries {
		if entry.ID != "" && entry.Mode != git.ModeDir && matches(entry.Path) {
			s.entries[entry.Path] = entry
		}
	}
}

// isSettingsFile reports whether name has the form of a tool's configuration file.
func isSettingsFile(name string) bool {
	baseName, extension := path.Base(name), path.Ext(name)
	if strings.Contains(baseName, "-lock.") {
		return false
	}
	return baseName[0] == '.' || strings.Contains(baseName, ".config.") || (extension == "" && strings.HasSuffix(baseName, "rc")) ||
		slices.Contains([]string{".json", ".jsonc", ".toml", ".yaml", ".yml", ".ini", ".cfg", ".conf", ".mod"}, extension)
}
