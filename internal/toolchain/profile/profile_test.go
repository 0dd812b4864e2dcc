package profile_test

import (
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/gittest"
	"github.com/sentinel-gate/sentinel/internal/toolchain/format"
	"github.com/sentinel-gate/sentinel/internal/toolchain/profile"
)

func TestMain(m *testing.M) { gittest.Main(m.Run) }

func TestMergeCountsEachBlockOnce(t *testing.T) {
	const blockCount = 6
	gittest.CheckProperty(t, 100, func(t *rapid.T) {
		runs := rapid.SliceOfN(rapid.SliceOfN(rapid.Bool(), blockCount, blockCount), 1, 4).Draw(t, "runs")
		var profiles []profile.Profile
		coveredIndexes := map[int]bool{}
		for _, run := range runs {
			var blocks []profile.Block
			for i, covered := range run {
				blocks = append(blocks, profile.Block{StartLine: i / 2, EndLine: i / 2, StartColumn: i, StatementCount: 1, Covered: covered})
				if covered {
					coveredIndexes[i] = true
				}
			}
			profiles = append(profiles, profile.Profile{"f.go": rapid.Permutation(blocks).Draw(t, "order")})
		}
		expected := profile.Counts{Total: blockCount, Covered: len(coveredIndexes)}
		if actual := profile.Merge(profiles...).CountStatements(); actual != expected {
			t.Fatalf("counts are %v, expected %v", actual, expected)
		}
	})
}

func commitFiles(t gittest.T) git.Files {
	repository := gittest.New(t)
	for name := range strings.FieldsSeq("a.js web/go.mod web/src/a.go web/src/a.js x/same.js y/same.js") {
		repository.WriteFile(name, "module example.com/m\n")
	}
	repository.Commit("Add files")
	return repository.Open().Files(repository.ResolveRevision("HEAD^{tree}"))
}

func resolveReport(files git.Files, content string, directories ...string) (profile.Profile, error) {
	report, err := format.ParseCoverage([]byte(content))
	if err != nil {
		return nil, err
	}
	return report.Resolve(files, nil, "/clone", append(directories, "."))
}

func buildLcov(name string) string { return "TN:\nSF:" + name + "\nDA:1,3\nDA:2,0\nend_of_record\n" }

func buildCobertura(name string, sources ...string) string {
	return `<?xml version="1.0" encoding="UTF-16"?><!DOCTYPE coverage SYSTEM "coverage-04.dtd"><coverage><sources><source>` +
		strings.Join(sources, "</source><source>") + `</source></sources><packages><package><classes><class filename="` + name + `">
<methods><method><lines><line number="2" hits="1"/></lines></method></methods>
<lines><line number="1" hits="3"/><line number="2" hits="0"/></lines></class></classes></package></packages></coverage>`
}

func TestAllFormatsAndPathStylesResolveToTheSameProfile(t *testing.T) {
	files := commitFiles(t)
	expected := profile.Profile{"web/src/a.js": {
		{StartLine: 1, EndLine: 1, StatementCount: 1, Covered: true},
		{StartLine: 2, EndLine: 2, StatementCount: 1},
	}}
	for _, content := range []string{
		buildLcov("web/src/a.js"), buildLcov("./src/a.js"), buildLcov("/clone/web/src/a.js"), buildLcov("/other/job/web/src/a.js"),
		buildLcov("file:///clone/web/src/a.js"), buildLcov(`src\a.js`), buildLcov(`d:\job\web\src\a.js`), buildLcov("/app/src/a.js"),
		buildLcov("/job/web/src/a.js") + buildLcov("/job/node_modules/p/a.js"),
		buildLcov("src/a.js") + "SF:src/a.js\nDA:1,0\nend_of_record\n",
		"\ufeff# A comment\r\n\r\nSF:src/a.js\r\nDA:1,1.5e+21,checksum\r\nDA:2,0 \r\nend_of_record",
		buildCobertura("a.js", "/job/web/src"), buildCobertura(`src\a.js`, `C:\job\web`),
		buildCobertura("web/src/a.js", "."), buildCobertura("a.js", "lib", "src"),
	} {
		if actual, err := resolveReport(files, content, "web"); err != nil || !reflect.DeepEqual(actual, expected) {
			t.Errorf("%q resolves to %v, %v", content, actual, err)
		}
	}

	// A Go profile names a file of another language only through a //line directive, which is not counted.
	goProfile := "mode: set\r\nexample.com/m/src/a.go:1.0,1.9 1 0\r\nmode: set\r\nexample.com/m/src/a.go:1.0,1.9 1 1\r\n\r\n" +
		"example.com/m/src/a.js:1.0,1.9 1 1\r\nexample.com/m/src/a.go:2.0,2.9 1 0"
	expected = profile.Profile{"web/src/a.go": expected["web/src/a.js"]}
	if actual, err := resolveReport(files, goProfile, "web"); err != nil || !reflect.DeepEqual(actual, expected) {
		t.Errorf("%q resolves to %v, %v", goProfile, actual, err)
	}
}

func TestInvalidReportErrorNamesTheCause(t *testing.T) {
	files := commitFiles(t)
	tests := []struct{ content, expectedError string }{
		{buildLcov("same.js"), "could be x/same.js or y/same.js"},
		{buildCobertura("same.js", "/j/x", "/j/y"), "could be x/same.js or y/same.js"},
		{"SF:a.js\nDA:1,1\n", "truncated"},
		{"SF:a.js\nDA:1,x\nend_of_record", "line 2"},
		{buildCobertura("a.js")[:200], "not valid XML"},
		{`<coverage><project/></coverage>`, "empty"},
		{`{"a.js": {}}`, "not SimpleCov"},
		{buildCobertura("a.js") + buildCobertura("a.js"), "more than one"},
	}
	for _, test := range tests {
		if actual, err := resolveReport(files, test.content); err == nil || !strings.Contains(err.Error(), test.expectedError) {
			t.Errorf("%q resolves to %v, %v; expected the error %q", test.content, actual, err, test.expectedError)
		}
	}
}

// A negative count or an inverted line range would corrupt the total.
func FuzzCoverageReport(f *testing.F) {
	files := commitFiles(f)
	f.Add(buildLcov("a.js"))
	f.Add(buildCobertura("a.js", `C:\src`))
	f.Add("mode: set\nexample.com/m/a.go:1.2,3.4 2 1\n")
	f.Fuzz(func(t *testing.T, content string) {
		report, err := format.ParseCoverage([]byte(content))
		if err != nil {
			return
		}
		for name, blocks := range report.Files {
			for _, block := range blocks {
				if block.StartLine < 0 || block.EndLine < block.StartLine || block.StatementCount < 0 {
					t.Errorf("%s has the invalid block %+v", name, block)
				}
			}
		}
		_, _ = resolveReport(files, content) // It must not panic.
	})
}
