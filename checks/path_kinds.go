package checks

import (
	"path"
	"slices"
	"strings"
)

// IsTestPath reports whether name is test code or test data, by the naming conventions of the common languages.
func IsTestPath(name string) bool {
	directories := []string{
		"test", "tests", "testing", "testdata", "test-data", "spec", "specs", "__tests__", "__mocks__", "__snapshots__", "__fixtures__",
		"fixtures", "e2e", "cypress", "androidtest", "integrationtest", "testutil", "testutils",
	}
	isTestDirectory := func(directory string) bool {
		return slices.Contains(directories, directory) || hasAnySuffix(directory, ".tests", ".test", "-tests", "_tests", ".unittests")
	}
	baseName := path.Base(name)
	stem := strings.TrimSuffix(baseName, path.Ext(baseName))
	return slices.ContainsFunc(strings.Split(strings.ToLower(path.Dir(name)), "/"), isTestDirectory) ||
		hasAnySuffix(stem, "_test", "_tests", "-test", ".test", "_spec", ".spec", "-spec", ".cy", "Test", "Tests") ||
		hasAnySuffix(baseName, ".test", ".bats") || strings.HasPrefix(stem, "test_") ||
		slices.Contains([]string{"test", "tests", "conftest"}, stem)
}

// IsDocumentationPath reports whether name is prose, an example or a template for settings.
func IsDocumentationPath(name string) bool {
	directories := []string{"doc", "docs", "docs_src", "documentation", "examples", "samples"}
	name = strings.ToLower(name)
	baseName := path.Base(name)
	return slices.ContainsFunc(strings.Split(path.Dir(name), "/"), func(dir string) bool { return slices.Contains(directories, dir) }) ||
		strings.HasPrefix(name, "example/") || strings.HasPrefix(baseName, "readme") ||
		hasAnySuffix(baseName, ".md", ".mdx", ".markdown", ".rst", ".adoc", ".rdoc", ".template", ".dist") ||
		strings.Contains(baseName, ".example") || strings.Contains(baseName, ".sample")
}

func hasAnySuffix(text string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(text, suffix) })
}
