package page

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"image"
	"image/png"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
	"pgregory.net/rapid"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/gittest"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/workflow/handlers"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/policies/workflows"
)

func TestMain(m *testing.M) { gittest.Main(m.Run) }

// fileContents maps file names to their content.
type fileContents map[string]string

func (f fileContents) ReadProof(p state.Proof) ([]byte, error) {
	if content, ok := f[p.Name]; ok {
		return []byte(content), nil
	}
	return nil, fs.ErrNotExist
}

// createBranch commits base to main and each of commits to a topic branch, and returns the ids of the latter.
func createBranch(t gittest.T, base fileContents, commits ...fileContents) (Source, []git.ID) {
	repo := gittest.New(t, "-b", "main")
	var ids []git.ID
	for i, commit := range append([]fileContents{base}, commits...) {
		for name, content := range commit {
			repo.WriteFile(name, content)
		}
		ids = append(ids, repo.Commit("Change files"))
		if i == 0 {
			repo.RunGit("switch", "-c", "topic")
		}
	}
	spec := handlers.ChangeSpec{Branch: "topic", Head: ids[len(ids)-1], Target: "main"}
	change, err := handlers.Client{Repo: repo.Open()}.ResolveChange(context.Background(), spec, handlers.Offline)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return Source{Run: &state.Run{ID: "run", Branch: "topic", Target: "main", Head: spec.Head}, Change: change}, ids[1:]
}

func renderPage(t gittest.T, source Source) *html.Node {
	page, err := Render(context.Background(), source)
	if err != nil {
		t.Fatalf("%v", err)
	}
	isControl := func(r rune) bool {
		return r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r))
	}
	if i := bytes.IndexFunc(page, isControl); i >= 0 || !utf8.Valid(page) {
		t.Fatalf("the page has a control character or invalid UTF-8: %q", page[max(i-80, 0):i+8])
	}
	root, err := html.Parse(bytes.NewReader(page))
	if err != nil {
		t.Fatalf("%v", err)
	}
	return root
}

func getAttribute(n *html.Node, key string) string {
	if i := slices.IndexFunc(n.Attr, func(a html.Attribute) bool { return a.Key == key }); i >= 0 {
		return n.Attr[i].Val
	}
	return ""
}

// collectTexts returns the text of each element whose tag name or id equals selector.
func collectTexts(root *html.Node, selector string) (results []string) {
	for n := range root.Descendants() {
		if n.Type == html.ElementNode && (n.Data == selector || getAttribute(n, "id") == selector) {
			var b strings.Builder
			for d := range n.Descendants() {
				if d.Type == html.TextNode {
					b.WriteString(d.Data + " ")
				}
			}
			results = append(results, strings.Join(strings.Fields(b.String()), " "))
		}
	}
	return results
}

func assertContains(t gittest.T, root *html.Node, selector string, expectedTexts ...string) {
	t.Helper()
	actual := strings.Join(collectTexts(root, selector), " | ")
	for _, expected := range expectedTexts {
		if !strings.Contains(actual, expected) {
			t.Fatalf("%s does not contain %q:\n%.3000s", selector, expected, actual)
		}
	}
}

// listMarkup lists every element and attribute, and every attribute value except those of alt.
func listMarkup(root *html.Node) (results []string) {
	for n := range root.Descendants() {
		if n.Type == html.TextNode {
			continue
		}
		results = append(results, n.Data)
		for _, a := range n.Attr {
			results = append(results, a.Key)
			if a.Key != "alt" {
				results = append(results, a.Val)
			}
		}
	}
	return results
}

// fillFields recursively sets every settable field of v, so that new fields are tested automatically.
func fillFields(v reflect.Value, s string) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(s)
	case reflect.Int:
		v.SetInt(1)
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fillFields(v.Elem(), s)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fillFields(v.Index(0), s)
	case reflect.Struct:
		for _, field := range v.Fields() {
			if field.CanSet() {
				fillFields(field, s)
			}
		}
	}
}

func TestUntrustedTextCannotChangeMarkup(t *testing.T) {
	token := gittest.GenerateToken()
	renderWithText := func(t gittest.T, s string) *html.Node {
		oneLine := strings.NewReplacer("\n", "", "/", "").Replace(s)
		source, _ := createBranch(t, fileContents{"old": "old\n"}, fileContents{"f" + oneLine: oneLine + " " + token + " //nolint\n"})
		s = "x" + s + " " + token
		fillFields(reflect.ValueOf(source.Run).Elem(), s)
		source.ReadProof = fileContents{s: s}.ReadProof
		return renderPage(t, source)
	}
	expected := listMarkup(renderWithText(t, "plain"))
	fragments := []string{"<script>alert(1)</script>", `<img src=x onerror="alert(1)">`, "</pre>", "</title>", "</svg>", "</style>",
		"<!--", "]]>", `"`, "'", "&lt;",
		"javascript:", "{{.}}", "\u202e", "\u2066", "\x1b[2J", "\r", "\n", "\t", " ", `\`, "\xff", "é", "@@ -1 +1 @@",
		"diff --git a/x b/x", " b/", "GIF89a"}
	gittest.CheckProperty(t, 20, func(t *rapid.T) {
		s := strings.Join(rapid.SliceOfN(rapid.SampledFrom(fragments), 1, 6).Draw(t, "text"), "")
		root := renderWithText(t, s)
		if actual := listMarkup(root); !slices.Equal(actual, expected) {
			t.Fatalf("the text changed the markup:\n%q\n%q", actual, expected)
		}
		if pageText := collectTexts(root, "html")[0]; strings.Contains(pageText, token[:12]) {
			t.Fatalf("a secret is on the page:\n%s", pageText)
		}
	})
}

func TestContentSecurityPolicyAllowsOnlyTheStylesheet(t *testing.T) {
	var policy, style string
	for n := range renderPage(t, Source{Run: &state.Run{}}).Descendants() {
		if getAttribute(n, "http-equiv") == "Content-Security-Policy" {
			policy = getAttribute(n, "content")
		} else if n.Data == "style" {
			style = n.FirstChild.Data
		}
	}
	styleHash := sha256.Sum256([]byte(style))
	if expected := "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(styleHash[:]) +
		"'; img-src data:; media-src data:; base-uri 'none'; form-action 'none'"; policy != expected {
		t.Errorf("actual %s, expected %s", policy, expected)
	}
}

func newThread(path string, line int, message string) review.Thread {
	return review.Thread{Status: review.ThreadOpen, Comment: review.Comment{ID: message, Path: path, Line: line, Message: message}}
}

func TestRedactionPreservesLineNumbers(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	if err != nil {
		t.Fatal(err)
	}
	secret := string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE" + " KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
	after := strings.Count(secret, "\n") + 1
	source, commits := createBranch(t, fileContents{"old": "old\n", "ends": "a\r\nb\r\n"},
		fileContents{"kept": secret + "::after\u202e\nlast", "moved": "was first\n", "ends": "a\r\nb\n", "dos": "c\r\n"},
		fileContents{"moved": "now first\nwas first\n"})
	source.Run.Steps = []state.Step{{Name: "review", Commit: commits[0], Stale: true,
		Findings: []review.Thread{newThread("kept", after, "in place"), newThread("moved", 1, "has moved"), newThread("old", 1,
			"untouched"), newThread("", 0, "general")},
		Coverage: &checks.Coverage{Uncovered: []checks.Span{{Path: "kept", Start: after + 1, End: after + 1}, {Path: "moved", Start: 1,
			End: 1}}}}}
	root := renderPage(t, source)
	assertContains(t, root, "tr", fmt.Sprintf(`| %d + ::after\u202e | , open kept:%[1]d by`, after),
		fmt.Sprintf("in place | %d + ! last | no line break", after+1),
		"| 1 + now first | 2 + was first", `| 2 − b\r | 2 + b |`, "| 1 + c |")
	assertContains(t, root, "findings", "has moved", "untouched", "general")
	assertContains(t, root, "diff", "not marked below: moved:1", "an earlier commit")
	for line := range strings.Lines(secret) {
		if len(line) > 40 && strings.Contains(collectTexts(root, "html")[0], strings.TrimSpace(line)) {
			t.Errorf("a line of the key is on the page")
		}
	}
}

func TestDiffParsesUnusualFileNames(t *testing.T) {
	names := []string{`end\`, `"quoted"`, "a b/c", "x b/x b/x", " lead", "trail ", "tab\t", "line\nbreak", "é", "@@ -1 +1 @@", `a\\"b`}
	before, after := fileContents{}, fileContents{}
	for _, name := range names {
		before["edited/"+name] = "one\n"
		after["edited/"+name] = "two\n"
		after["empty/"+name] = ""
		after["binary/"+name] = "\x00" + name
		after[name] = name
	}
	source, _ := createBranch(t, before, after)
	d, err := readDiff(context.Background(), source.Change, nil)
	if err != nil {
		t.Fatal(err)
	}
	var actual []string
	for _, f := range d.Files {
		actual = append(actual, f.Path)
	}
	if expected := slices.Sorted(maps.Keys(after)); !slices.Equal(slices.Sorted(slices.Values(actual)), expected) {
		t.Errorf("actual  %q\nexpected %q", actual, expected)
	}
}

func TestLargeDiffIsTruncated(t *testing.T) {
	largeFiles := fileContents{"a-wide": strings.Repeat("é", maxLineBytes) + "\n", ".sentinel/policy.yml": "{}\n"}
	for i := range maxFiles {
		largeFiles[fmt.Sprintf("f%03d", i)] = ""
	}
	for i := range maxLines / maxFileLines {
		largeFiles[fmt.Sprint(".big", i)] = strings.Repeat("line\n", maxFileLines+10)
	}
	source, commits := createBranch(t, fileContents{"old": "old\n"}, largeFiles)
	source.Run.Steps = []state.Step{{Commit: commits[0], Findings: []review.Thread{newThread(".big0", maxFileLines+5, "past the cut")}}}
	root := renderPage(t, source)
	if rows := len(collectTexts(root, "tr")); rows != maxLines {
		t.Errorf("%d rows", rows)
	}
	assertContains(t, root, "diff", "507 files, +10052 −0", "This diff is truncated", "11 lines not shown", "1 line not shown",
		"7 more files not shown", "1 + {}")
	assertContains(t, root, "gate", ".sentinel/policy.yml: an edit to the rules or the hooks (+1 -0)")
	assertContains(t, root, "findings", "past the cut")

	source, _ = createBranch(t, fileContents{"old": "old\n"}, fileContents{"wide": largeFiles["a-wide"]})
	assertContains(t, renderPage(t, source), "diff", "This diff is truncated", "é… 1004 bytes more not shown")
}

func TestProofsAreEmbeddedByContentType(t *testing.T) {
	var screenshot bytes.Buffer
	if err := png.Encode(&screenshot, image.NewGray(image.Rect(0, 0, 1, 1))); err != nil {
		t.Fatal(err)
	}
	token := gittest.GenerateToken()
	proofFiles := fileContents{"shot.txt": screenshot.String(), "film": "\x1a\x45\xdf\xa3\x00", "huge.png": screenshot.String() +
		strings.Repeat("\x00", maxMediaBytes),
		"drawing.svg": `<svg onload="alert(1)"/>`, "fake.png": "<html><script>alert(2)</script>", "archive": "PK\x03\x04\x00",
		"utf16": "\xff\xfe" + strings.Join(strings.Split("key "+token, ""), "\x00") + "\x00", "log": "start" + strings.Repeat(".", 2*maxProofTextBytes) + "end"}
	step := state.Step{Proofs: []state.Proof{{Name: "lost"}}}
	for name := range proofFiles {
		step.Proofs = append(step.Proofs, state.Proof{Name: name})
	}
	root := renderPage(t, Source{Run: &state.Run{Steps: []state.Step{step}}, ReadProof: proofFiles.ReadProof})
	assertContains(t, root, "pre", proofFiles["drawing.svg"], proofFiles["fake.png"], "key [REDACTED]", "start..", "..end")
	assertContains(t, root, "details", "Too large for this page.", "Not a format that this page shows.", "does not have it")
	var media []string
	for n := range root.Descendants() {
		if kind, _, _ := strings.Cut(getAttribute(n, "src"), ";"); kind != "" {
			media = append(media, n.Data+" "+kind)
		}
	}
	slices.Sort(media)
	if !slices.Equal(media, []string{"img data:image/png", "video data:video/webm"}) {
		t.Errorf("inlined: %q", media)
	}
}

func TestActionPanelIgnoresStoredNextCommand(t *testing.T) {
	run := &state.Run{ID: "run", State: state.Waiting, Branch: "a;b", NextCommand: "echo edited",
		Steps: []state.Step{{State: state.Waiting, WaitReason: state.WaitForApproval}}}
	if actual := collectTexts(renderPage(t, Source{Run: run}), "pre")[:3]; !slices.Equal(actual, []string{"sentinel approve 'a;b'",
		"sentinel request-changes 'a;b' -m REASON", "sentinel run resume run"}) {
		t.Errorf("actual %q", actual)
	}
	run.Steps[0].WaitReason = state.WaitForRelease
	assertContains(t, renderPage(t, Source{Run: run}), "ask", "sentinel run release run")
}

func TestGraphBoxesAreDisjointAndOrdered(t *testing.T) {
	gittest.CheckProperty(t, 200, func(t *rapid.T) {
		steps := make([]state.Step, rapid.IntRange(1, 20).Draw(t, "steps"))
		cyclic := rapid.Bool().Draw(t, "cyclic")
		var edges [][2]int
		for i := range steps {
			steps[i].Name = workflows.Name(fmt.Sprint(i))
			for _, need := range rapid.SliceOfN(rapid.IntRange(0, len(steps)), 0, 3).Draw(t, "needs") {
				if cyclic || need < i {
					steps[i].Needs = append(steps[i].Needs, workflows.Name(fmt.Sprint(need)))
					edges = append(edges, [2]int{need, i})
				}
			}
		}
		g := layOutGraph(steps)
		for i, a := range g.Boxes {
			overlaps := func(b box) bool { return a.Y == b.Y && max(a.X-b.X, b.X-a.X) < boxWidth }
			if a.X < 0 || a.X+boxWidth > g.Width || a.Y+boxHeight > g.Height || slices.ContainsFunc(g.Boxes[:i], overlaps) {
				t.Fatalf("box %d is at %d, %d in %d by %d", i, a.X, a.Y, g.Width, g.Height)
			}
		}
		for _, a := range edges {
			if !cyclic && g.Boxes[a[0]].Y >= g.Boxes[a[1]].Y {
				t.Fatalf("step %d is not above step %d", a[0], a[1])
			}
		}
	})
}
