package review

import (
	"strings"
	"testing"
)

func TestOwnersPatternMatchesOrAddsNotice(t *testing.T) {
	const allSyntaxes = ".github/CODEOWNERS .gitlab/CODEOWNERS .gitea/CODEOWNERS"
	for _, test := range []struct{ files, line, ownedPath, otherPath, expectedNotice string }{
		{files: allSyntaxes, line: "./src/ @ada", ownedPath: "src/a/b.go", otherPath: "lib/src/a.go"},
		{files: allSyntaxes, line: "./main.go @ada", ownedPath: "main.go", otherPath: "cmd/main.go"},
		{files: allSyntaxes, line: "./ @ada", ownedPath: "a/b.go"},
		{files: allSyntaxes, line: ". @ada", ownedPath: "a/b.go"},
		{files: allSyntaxes, line: "/src/. @ada", ownedPath: "src/a.go", otherPath: "src"},
		{files: allSyntaxes, line: "//src//api/./ @ada", ownedPath: "src/api/a.go", otherPath: "src/a.go"},
		{files: allSyntaxes, line: "/lib/../src/ @ada", ownedPath: "src/a.go", otherPath: "lib/a.go"},
		{files: allSyntaxes, line: "*.{js,ts} @ada", ownedPath: "web/a.ts", otherPath: "web/a.go"},
		{files: allSyntaxes, line: "*.[ch] @ada", ownedPath: "lib/a.h", otherPath: "lib/a.o"},
		{files: allSyntaxes, line: `/my\ docs/ @ada`, ownedPath: "my docs/a.md", otherPath: "docs/a.md"},
		{files: ".gitea/CODEOWNERS", line: `.*\\.go @ada`, ownedPath: "src/a.go", otherPath: "src/ago"},
		{files: ".gitea/CODEOWNERS", line: "docs/(api|cli)/.* @ada", ownedPath: "docs/api/a.md", otherPath: "docs/a.md"},
		{files: ".gitea/CODEOWNERS", line: "Makefile.* @ada", ownedPath: "src/Makefile.am", otherPath: "src/a.am"},
		{files: ".github/CODEOWNERS", line: ".* @ada", ownedPath: ".env", otherPath: "a.go"},
		{files: allSyntaxes, line: "../src/ @ada", expectedNotice: "outside the repository"},
		{files: allSyntaxes, line: `src\api\ @ada`, expectedNotice: "path separator"},
		{files: allSyntaxes, line: `"my docs/" @ada`, expectedNotice: "cannot be quoted"},
		{files: ".gitlab/CODEOWNERS", line: "/src/ ada", expectedNotice: "must be an @name"},
	} {
		for filePath := range strings.FieldsSeq(test.files) {
			file := parseOwners(ownersSource{path: filePath, content: test.line})
			isOwned := func(path string) bool { return len(file.sections) > 0 && file.sections[0].findRule(path) != nil }
			notices := strings.Join(file.notices, "\n")
			if !strings.Contains(notices, test.expectedNotice) || (notices == "") != (test.expectedNotice == "") {
				t.Errorf("%s: %q has the notices %q, expected %q", filePath, test.line, notices, test.expectedNotice)
			}
			if test.ownedPath != "" && !isOwned(test.ownedPath) {
				t.Errorf("%s: %q does not match %s", filePath, test.line, test.ownedPath)
			}
			if test.otherPath != "" && isOwned(test.otherPath) {
				t.Errorf("%s: %q matches %s", filePath, test.line, test.otherPath)
			}
		}
	}
}
