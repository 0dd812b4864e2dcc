package lint

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
)

// matchFindings reports, for each finding of head, whether base has it too. A base finding matches at most
// one, so a copy is new. The findings must have their Source set, and lines must describe the diff from base to head.
func matchFindings(head, base []checks.Finding, lines lineMap) []bool {
	headKeys := make([]matchKey, len(head))
	for i, finding := range head {
		headKeys[i] = newMatchKey(finding)
		headKeys[i].hunk = lines.findHunk(finding.Path, finding.Line)
	}
	baseKeys := make([]matchKey, len(base))
	for i, finding := range base {
		key := newMatchKey(finding)
		key.path = lines.mapPath(finding.Path)
		key.line, key.hunk = lines.mapLine(finding.Path, finding.Line)
		baseKeys[i] = key
	}
	isMatched := make([]bool, len(head))
	isConsumed := make([]bool, len(base))
	for _, project := range matchStrategies {
		candidates := map[matchKey][]int{}
		for i, key := range baseKeys {
			if projection, ok := project(key); ok && !isConsumed[i] {
				candidates[projection] = append(candidates[projection], i)
			}
		}
		for i, key := range headKeys {
			if projection, ok := project(key); ok && !isMatched[i] && len(candidates[projection]) > 0 {
				isMatched[i] = true
				isConsumed[candidates[projection][0]] = true
				candidates[projection] = candidates[projection][1:]
			}
		}
	}
	return isMatched
}

// matchKey is a finding in the coordinates of the head.
type matchKey struct {
	kind, path, source string
	line               int // -1 if the change replaced the line
	hunk               int // the 1-based index of the file's hunk that contains the line, or 0
}

// matchStrategies project a key onto the fields that must be equal, most reliable first: an unchanged line,
// a line that moved within its file, a line that moved to another file, and a line that was edited in place.
var matchStrategies = []func(matchKey) (projection matchKey, applies bool){
	func(k matchKey) (matchKey, bool) {
		return matchKey{kind: k.kind, path: k.path, line: k.line}, k.hunk == 0
	},
	func(k matchKey) (matchKey, bool) { return matchKey{kind: k.kind, path: k.path, source: k.source}, true },
	func(k matchKey) (matchKey, bool) {
		return matchKey{kind: k.kind, source: k.source}, k.line != 0 // a finding for a whole file does not move
	},
	func(k matchKey) (matchKey, bool) {
		return matchKey{kind: k.kind, path: k.path, hunk: k.hunk}, k.hunk > 0
	},
}

// compileVolatilePattern matches the positions and counts in a message, which change with nearby edits.
var compileVolatilePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[\w./\\-]+\.\w+:\d+|[\w./\\-]+\.go\b|\b\d+\b`)
})

func newMatchKey(finding checks.Finding) matchKey {
	return matchKey{
		kind:   finding.Rule + "\x00" + compileVolatilePattern().ReplaceAllString(finding.Message, "#"),
		path:   finding.Path,
		source: strings.Join(strings.Fields(finding.Source), " "),
		line:   finding.Line,
	}
}

// lineMap maps paths and line numbers through a diff.
type lineMap struct{ byBasePath, byHeadPath map[string]*git.FileDiff }

func newLineMap(diff []git.FileDiff) lineMap {
	m := lineMap{byBasePath: map[string]*git.FileDiff{}, byHeadPath: map[string]*git.FileDiff{}}
	for i, file := range diff {
		m.byBasePath[file.OldPath] = &diff[i]
		m.byHeadPath[file.Path] = &diff[i]
	}
	return m
}

func (m lineMap) isChanged(headPath string) bool { return m.byHeadPath[headPath] != nil }

// findHunk returns the 1-based index of the hunk that added line to headPath, or 0.
func (m lineMap) findHunk(headPath string, line int) int {
	file := m.byHeadPath[headPath]
	if file == nil {
		return 0
	}
	return 1 + slices.IndexFunc(file.Hunks, func(hunk git.Hunk) bool {
		return line >= hunk.Line && line < hunk.Line+strings.Count(hunk.Text, "\n")
	})
}

// mapPath returns the name of basePath in the head.
func (m lineMap) mapPath(basePath string) string {
	if file := m.byBasePath[basePath]; file != nil {
		return file.Path
	}
	return basePath
}

// mapLine returns the number in the head of line of basePath, or -1 and the 1-based index of the hunk that replaced it.
func (m lineMap) mapLine(basePath string, line int) (headLine, hunkIndex int) {
	file := m.byBasePath[basePath]
	if file == nil {
		return line, 0
	}
	headLine = line
	for i, hunk := range file.Hunks {
		if line >= hunk.OldLine && line < hunk.OldLine+hunk.OldCount {
			return -1, i + 1
		}
		if line > hunk.OldLine { // OldLine of a pure insertion is the line before it
			headLine += strings.Count(hunk.Text, "\n") - hunk.OldCount
		}
	}
	return headLine, 0
}

// sourceReader reads single lines of files, and each file only once.
type sourceReader struct {
	files git.Files
	lines map[string][]string
}

// readLine returns the 1-based line of the file name, or "" if there is none.
func (r sourceReader) readLine(name string, line int) string {
	if line < 1 {
		return ""
	}
	if _, ok := r.lines[name]; !ok {
		data, _ := r.files.Read(name) // a tool can name a file that git does not store
		r.lines[name] = strings.Split(string(data), "\n")
	}
	if line > len(r.lines[name]) {
		return ""
	}
	return r.lines[name][line-1]
}
