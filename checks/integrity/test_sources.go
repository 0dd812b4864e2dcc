package integrity

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// sourceFile is one version of a changed test file.
type sourceFile struct {
	content      string
	declarations []*declaration
}

// sourceSet holds the changed test files of one revision.
type sourceSet struct {
	filesByPath map[string]sourceFile
	// declarations are those of all files, in the order of the diff.
	declarations []*declaration
	// declarationsByTest memoizes findDeclaration, by its two arguments.
	declarationsByTest map[[2]string]*declaration
}

func newSourceSet() sourceSet {
	return sourceSet{filesByPath: map[string]sourceFile{}, declarationsByTest: map[[2]string]*declaration{}}
}

// testSources holds both versions of the changed test files whose language has a declaration parser.
type testSources struct{ base, head sourceSet }

func loadTestSources(repo *git.Repo, diff []git.FileDiff) (*testSources, error) {
	sources := &testSources{base: newSourceSet(), head: newSourceSet()}
	for _, file := range diff {
		if err := sources.base.addFile(repo, git.Entry{Path: file.OldPath, Mode: file.OldMode, ID: file.OldID}); err != nil {
			return nil, err
		}
		if err := sources.head.addFile(repo, git.Entry{Path: file.Path, Mode: file.Mode, ID: file.ID}); err != nil {
			return nil, err
		}
	}
	return sources, nil
}

func (s *sourceSet) addFile(repo *git.Repo, entry git.Entry) error {
	if !hasDeclarationParser(entry.Path) || !isTestFile(entry.Path) || strings.Contains("/"+entry.Path, "/testdata/") {
		return nil
	}
	content, err := readContent(repo, entry)
	if err != nil || content == "" {
		return err
	}
	file := sourceFile{content: content, declarations: parseDeclarations(entry.Path, content)}
	s.filesByPath[entry.Path] = file
	s.declarations = append(s.declarations, file.declarations...)
	return nil
}

// readContent returns the content of entry, or "" if it is absent, not a regular file, or larger than git.MaxConfigBytes.
func readContent(repo *git.Repo, entry git.Entry) (string, error) {
	if entry.ID == "" || !entry.Mode.IsRegular() {
		return "", nil
	}
	object, err := repo.ReadAtMost(string(entry.ID), git.MaxConfigBytes)
	if errors.Is(err, git.ErrTooLarge) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return string(object.Data), nil
}

// findDeclaration returns the declaration with the longest title that matches testName, or nil. It prefers a
// file that testName mentions. If directory is not empty, only the files directly in it are searched.
func (s *sourceSet) findDeclaration(directory, testName string) *declaration {
	key := [2]string{directory, testName}
	best, ok := s.declarationsByTest[key]
	if ok {
		return best
	}
	for _, candidate := range s.declarations {
		if (directory != "" && path.Dir(candidate.path) != directory) || !candidate.matchesTest(testName) {
			continue
		}
		if best == nil || len(candidate.title) > len(best.title) ||
			(candidate.title == best.title && strings.Contains(testName, path.Base(candidate.path))) {
			best = candidate
		}
	}
	s.declarationsByTest[key] = best
	return best
}

// findEnclosingDeclaration returns the innermost declaration in filePath that contains line, or nil.
func (s *sourceSet) findEnclosingDeclaration(filePath string, line int) *declaration {
	for _, candidate := range slices.Backward(s.filesByPath[filePath].declarations) {
		if candidate.line <= line && line <= candidate.endLine {
			return candidate
		}
	}
	return nil
}

var getSetupPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^func (TestMain|init)\(`) })

var getImportPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\t(\w+ )?"[^" ]+"$|import |from \S+ import |const .* = require\([^)]*\);?$)`)
})

// editsExistingTests reports whether file, a changed test file, can alter a test of the base. It is false
// for a new file without set-up code, and for a file that only gains tests, imports and comments.
func (s *testSources) editsExistingTests(file git.FileDiff) bool {
	base, head := s.base.filesByPath[file.OldPath], s.head.filesByPath[file.Path]
	if file.Status == git.Added {
		return path.Base(file.Path) == "conftest.py" || getSetupPattern().MatchString(head.content)
	}
	if file.Status != git.Modified || base.content == "" {
		return true
	}
	headLines := strings.Split(head.content, "\n")
	isBaseTitle := map[string]bool{}
	for _, declared := range base.declarations {
		isBaseTitle[declared.title] = true
	}
	for _, declared := range head.declarations {
		if !isBaseTitle[declared.title] {
			clear(headLines[declared.line-1 : declared.endLine])
		}
	}
	baseLines := slices.DeleteFunc(strings.Split(base.content, "\n"), isInertLine)
	for _, line := range slices.DeleteFunc(headLines, isInertLine) {
		if len(baseLines) > 0 && trimImportKeyword(baseLines[0]) == trimImportKeyword(line) {
			baseLines = baseLines[1:]
		} else if !getImportPattern().MatchString(line) {
			return true
		}
	}
	return len(baseLines) > 0
}

// isInertLine reports whether line is blank, a delimiter of an import block, or a comment that no test tool interprets.
func isInertLine(line string) bool {
	trimmed := strings.TrimSpace(line)
	// The indented comments of a Go example are its expected output.
	isComment := strings.HasPrefix(line, "// ") && !strings.HasPrefix(line, "// +build")
	return trimmed == "" || trimmed == "import (" || trimmed == ")" || isComment
}

func trimImportKeyword(line string) string {
	trimmed := strings.TrimPrefix(line, "import ")
	if strings.HasSuffix(trimmed, `"`) {
		return strings.TrimSpace(trimmed)
	}
	return trimmed
}
