package integrity

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
	"github.com/sentinel-gate/sentinel/policies/tools"
)

// testDirectoryNames are the directories whose files are tests, test helpers or expected outputs.
const testDirectoryNames = "test tests spec testdata fixtures __tests__ __snapshots__ __mocks__ __fixtures__"

func isInTestDirectory(filePath string) bool {
	return slices.ContainsFunc(strings.Split(path.Dir(filePath), "/"), func(name string) bool { return text.IsOneOf(name, testDirectoryNames) })
}

// isGoTestFile reports whether filePath is a Go test or test data. Outside testdata, no other source file is test data.
func isGoTestFile(filePath string) bool {
	if checks.IsVendored(filePath) {
		return false
	}
	if path.Ext(filePath) == ".mod" || hasDeclarationParser(filePath) {
		return strings.HasSuffix(filePath, "_test.go") || strings.Contains("/"+filePath, "/testdata/")
	}
	return isInTestDirectory(filePath)
}

// isTestFile reports whether filePath is a test or test data in any language.
func isTestFile(filePath string) bool {
	if path.Ext(filePath) == ".go" || checks.IsVendored(filePath) {
		return isGoTestFile(filePath)
	}
	return isInTestDirectory(filePath) || getTestFileGlobs().MatchPath(filePath)
}

// getTestFileGlobs returns the globs for the test files of every tool definition.
var getTestFileGlobs = sync.OnceValue(func() policies.Globs {
	var globs policies.Globs
	for _, tool := range tools.ListTests() {
		for _, glob := range tool.TestFiles {
			globs = append(globs, policies.Glob(glob))
		}
	}
	slices.Sort(globs)
	return slices.Compact(globs)
})

// newSuiteFileMatcher returns a predicate for the test files of suite.
func newSuiteFileMatcher(suite policies.Suite) func(filePath string) bool {
	directory := path.Clean(suite.Dir)
	return func(filePath string) bool {
		// suite.Paths may list only the code.
		isInSuite := directory == "." || strings.HasPrefix(filePath, directory+"/") || suite.MatchesFile(filePath)
		return isInSuite && isTestFile(filePath) && (suite.TestsGo() || path.Ext(filePath) != ".go")
	}
}

// partitionDiff separates the files for which isTest is true from the others. A file that is renamed
// from one group to the other is a deletion in the first and an addition in the second.
func partitionDiff(diff []git.FileDiff, isTest func(filePath string) bool) (testFiles, codeFiles []git.FileDiff) {
	for _, file := range diff {
		parts := []git.FileDiff{file}
		if file.Status == git.Renamed && isTest(file.OldPath) != isTest(file.Path) {
			parts = []git.FileDiff{
				{Status: git.Deleted, Path: file.OldPath, OldPath: file.OldPath, OldMode: file.OldMode, OldID: file.OldID},
				{Status: git.Added, Path: file.Path, OldPath: file.Path, Mode: file.Mode, ID: file.ID},
			}
		}
		for _, part := range parts {
			if isTest(part.Path) {
				testFiles = append(testFiles, part)
			} else {
				codeFiles = append(codeFiles, part)
			}
		}
	}
	return testFiles, codeFiles
}
