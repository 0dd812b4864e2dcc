package secrets

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/gittest"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/policies"
)

func TestMain(m *testing.M) { gittest.Main(m.Run) }

var token = gittest.GenerateToken()

// fileContents maps paths to content. An empty content deletes the file.
type fileContents map[string]string

func commitFiles(testRepo *gittest.Repo, content fileContents) git.ID {
	for path, text := range content {
		if text == "" {
			testRepo.RunGit("rm", "-q", path)
		} else {
			testRepo.WriteFile(path, text)
		}
	}
	return testRepo.Commit("change")
}

// addEmptyCommits adds minTriageCommits empty commits, so that the range is triaged.
func addEmptyCommits(testRepo *gittest.Repo) {
	stream := "reset refs/heads/main\nfrom " + string(testRepo.ResolveRevision("HEAD")) + "\n" +
		strings.Repeat("commit refs/heads/main\ncommitter A <a@example.com> 0 +0000\ndata 0\n", minTriageCommits)
	testRepo.WriteFile(".git/stream", stream)
	testRepo.RunGit("-c", "alias.pad=!git fast-import --quiet <.git/stream", "pad")
}

// newChangeSince returns the change from base to HEAD, excluding the commits reachable from published.
func newChangeSince(t *testing.T, testRepo *gittest.Repo, base git.ID, published ...git.ID) *checks.Change {
	repo := testRepo.Open()
	tree := testRepo.ResolveRevision(string(base) + "^{tree}")
	change := checks.NewCommittedChange(t.Context(), repo, tree, git.Range{Head: testRepo.ResolveRevision("HEAD"), Exclude: append(published, base)})
	change.Rules = repo.Files(tree)
	return change
}

// runWithRedaction runs the check, and fails the test if the result contains the token.
func runWithRedaction(t *testing.T, change *checks.Change, store *cache.Store) (checks.Result, error) {
	t.Helper()
	in := checks.Input{Change: change, Policy: policies.Default(), Cache: store, Redact: NewRedactor(change)}
	results, err := checks.Run(t.Context(), []checks.Check{Check}, in, nil)
	if out, _ := json.Marshal(results); strings.Contains(string(out), token[10:30]) || results[0].Status == checks.Blocked && err == nil {
		t.Fatalf("%s", out)
	}
	return results[0], err
}

func assertFindings(t *testing.T, change *checks.Change, expected ...string) checks.Result {
	t.Helper()
	result, err := runWithRedaction(t, change, cache.NewMemoryStore())
	var actual []string
	for _, finding := range result.Findings {
		actual = append(actual, fmt.Sprintf("%s:%d %s", finding.Path, finding.Line, finding.Rule))
	}
	if err != nil || !slices.Equal(actual, expected) {
		t.Fatalf("findings = %q, expected %q (%v)", actual, expected, err)
	}
	return result
}

func generatePrivateKey(newline string) string {
	var body string
	for range 3 {
		body += (gittest.GenerateToken()[4:] + gittest.GenerateToken()[4:])[:64] + newline
	}
	return "-----BEGIN RSA " + "PRIVATE KEY-----" + newline + body + "-----END RSA PRIVATE KEY-----" + newline
}

func TestCommitRangeFindings(t *testing.T) {
	line := "x = '" + token + "'\n"
	key := generatePrivateKey("\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("é\r\n" + line)
	utf16Edited, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("é\r\nmore\r\n" + line)
	var compressed bytes.Buffer
	compressor := gzip.NewWriter(&compressed)
	_, _ = compressor.Write([]byte(line))
	_ = compressor.Close()
	password := "password = '" + strings.Repeat("zq7", 2) + "Xj4Vk9" + "Wb2Hf5Qm8'"
	secretManifest := "kind: Secret\n" + strings.Repeat("# comment\n", 100) + "data:\n  db: "
	extendDefault := "[extend]\nuseDefault = true\n"
	customRule := "[[rules]]\nid = 'acme'\nregex = 'acme-[0-9]{4}'\n"
	compositeRule := customRule + "[[rules.required]]\nid = 'user'\nwithinLines = 1\n[[rules]]\nid = 'user'\nregex = 'user='\nskipReport = true\n"
	for name, test := range map[string]struct {
		base     fileContents
		commits  []fileContents
		expected []string
	}{
		"added, then removed": {nil, []fileContents{{"a": "\n" + line}, {"a": ""}}, []string{"a:2 github-pat"}},
		"added, then edited":  {nil, []fileContents{{"a": line}, {"a": "\n " + line}}, []string{"a:1 github-pat"}},
		"below an empty value": {
			fileContents{"a": "API_KEY=\n"},
			[]fileContents{{"a": "API_KEY=\nSECRET=" + strings.Repeat("zq7", 2) + "Xj4Vk9" + "Wb2Hf5Qm8\n"}},
			[]string{"a:2 generic-api-key"},
		},
		"repeated bare": {
			fileContents{configFile: "[[rules]]\nid = 'pin'\nregex = 'pin=(\\w+)'"},
			[]fileContents{{"a": "pin=" + token[4:] + " # was " + token[4:]}},
			[]string{"a:1 pin"},
		},
		"encoded": {
			nil,
			[]fileContents{{"a": "\nv: " + base64.StdEncoding.EncodeToString([]byte(line))}},
			[]string{"a:2 github-pat"},
		},
		"UTF-16":             {nil, []fileContents{{"a": utf16}}, []string{"a:2 github-pat"}},
		"old UTF-16, edited": {fileContents{"a": utf16}, []fileContents{{"a": utf16Edited}}, nil},
		"binary":             {nil, []fileContents{{"a": "\x00\x01" + line}}, []string{"a:1 github-pat"}},
		"large, with a NUL": {
			nil,
			[]fileContents{{"a": strings.Repeat("text ", git.MaxBinaryBytes/4) + "\x00\n" + line}},
			[]string{"a:2 github-pat"},
		},
		"lock file":    {nil, []fileContents{{"yarn.lock": line + password}}, []string{"yarn.lock:1 github-pat"}},
		"gzip":         {nil, []fileContents{{"a.gz": compressed.String()}}, []string{"a.gz:1 github-pat"}},
		"large binary": {nil, []fileContents{{"a": strings.Repeat("\x00", 2*git.MaxBinaryBytes) + line}}, []string{"a:1 github-pat"}},
		"too large":    {nil, []fileContents{{"a": strings.Repeat("\x00", maxBinaryFileBytes+1)}}, []string{"a:0 file-too-large"}},
		"Secret edited": {
			fileContents{"a.yaml": secretManifest + "''\n"},
			[]fileContents{{"a.yaml": secretManifest + base64.StdEncoding.EncodeToString([]byte(password[12:33])) + "\n"}},
			[]string{"a.yaml:1 kubernetes-secret-yaml"},
		},
		"former id allowed":  {nil, []fileContents{{"a": password + " # sentinel:allow generic-api-key unused"}}, []string{"a:1 allow"}},
		"former id ignored":  {fileContents{ignoreFile: "a:generic-api-key:1"}, []fileContents{{"a": password}}, nil},
		"former id disabled": {fileContents{configFile: extendDefault + "disabledRules = ['generic-api-key']"}, []fileContents{{"a": password}}, nil},
		"former id amended": {
			fileContents{configFile: extendDefault + "[[rules]]\nid = 'generic-api-key'\n[rules.allowlist]\npaths = '^a$'\n" +
				"[[rules]]\nid = 'jfrog-api-key'\n[rules.allowlist]\npaths = '^a$'"},
			[]fileContents{{"a": password, "b": password}},
			[]string{"b:1 generic-password"},
		},
		"betterleaks filters": {
			fileContents{
				configFile: extendDefault + customRule,
				betterleaksConfigFile: "prefilter = 'matchesAny(attributes[\"path\"], [`^a$`])'\n" +
					"filter = 'filter.containsAny(finding[\"secret\"], [\"1234\"])'\n" + extendDefault,
			},
			[]fileContents{{"a": line, "b": "acme-1234\nacme-5678\n" + token + " betterleaks:allow"}},
			[]string{"b:2 acme", "b:3 allow"},
		},
		"betterleaks digest": {
			fileContents{betterleaksIgnoreFile: fmt.Sprintf("%x\n", sha256.Sum256([]byte(token)))}, []fileContents{{"a": line}}, nil,
		},
		"unlanded betterleaks config": {
			nil,
			[]fileContents{{betterleaksConfigFile: "filter = 'true'", "a": line}},
			[]string{".betterleaks.toml:0 config", "a:1 github-pat"},
		},
		"by name":             {nil, []fileContents{{"id.p12": "\x00"}}, []string{"id.p12:0 pkcs12-file"}},
		"by name, renamed":    {fileContents{"id.p12": "\x00"}, []fileContents{{"id.p12": "", "me.p12": "\x00"}}, nil},
		"key":                 {nil, []fileContents{{"a": "\n" + key}}, []string{"a:2 private-key"}},
		"key replaced":        {fileContents{"a": key}, []fileContents{{"a": generatePrivateKey("\n")}}, []string{"a:1 private-key"}},
		"old key, indented":   {fileContents{"a": key}, []fileContents{{"a": strings.ReplaceAll("\n"+key, "\n", "\r\n  ")}}, nil},
		"old, edited":         {fileContents{"a": line}, []fileContents{{"a": "\t" + line}}, nil},
		"old, moved":          {fileContents{"a": "a\n" + line}, []fileContents{{"a": "a\n"}, {"b": "b\n" + line}}, nil},
		"old, moved and back": {fileContents{"a": "a\n" + line}, []fileContents{{"a": "a\n", "b": line}, {"a": "a\n" + line, "b": ""}}, nil},
		"old, copied":         {fileContents{"a": "a\n" + line}, []fileContents{{"a": "c\n" + line, "b": line}}, []string{"b:1 github-pat"}},
		"allowed": {
			nil,
			[]fileContents{{"a": token + " # sentinel:allow secrets revoked " + token, "b": token + " # gitleaks:allow"}},
			[]string{"a:1 allow", "b:1 allow"},
		},
		"allowed by rule":     {nil, []fileContents{{"a": token + " # sentinel:allow github-pat revoked"}}, []string{"a:1 allow"}},
		"allowed, other rule": {nil, []fileContents{{"a": token + " # sentinel:allow jwt revoked"}}, []string{"a:1 github-pat"}},
		"allowed, no reason":  {nil, []fileContents{{"a": token + " # sentinel:allow secrets"}}, []string{"a:1 github-pat"}},
		"allowed later": {
			nil,
			[]fileContents{{"a": token, "b": token}, {"a": token + " # gitleaks:allow"}},
			[]string{"a:1 allow", "b:1 github-pat"},
		},
		"allow removed": {
			nil,
			[]fileContents{{"a": token + " # gitleaks:allow"}, {"a": token}},
			[]string{"a:1 allow", "a:1 github-pat"},
		},
		"old allow, moved": {
			fileContents{"a": token + " # gitleaks:allow"},
			[]fileContents{{"a": "\t" + token + " # gitleaks:allow"}},
			nil,
		},
		"ignored": {
			fileContents{ignoreFile: "\ufeff" + `d\a:github-pat:1` + "\r\n"},
			[]fileContents{{"d/a": line, "b": line}},
			[]string{"b:1 github-pat"},
		},
		"unlanded ignore file": {
			nil,
			[]fileContents{{ignoreFile: "a:github-pat:1\n", "a": line}},
			[]string{".gitleaksignore:0 config", "a:1 github-pat"},
		},
		"unlanded config": {
			nil,
			[]fileContents{{configFile: customRule, "a": line}},
			[]string{".gitleaks.toml:0 config", "a:1 github-pat"},
		},
		"custom rules only": {fileContents{configFile: customRule}, []fileContents{{"a": line + "acme-1234"}}, []string{"a:2 acme"}},
		"custom rules added": {
			fileContents{configFile: extendDefault + customRule},
			[]fileContents{{"a": line + "acme-1234"}},
			[]string{"a:1 github-pat", "a:2 acme"},
		},
		"rule disabled": {
			fileContents{configFile: extendDefault + "disabledRules = ['github-pat']"},
			[]fileContents{{"a": line}},
			nil,
		},
		"rule amended": {
			fileContents{configFile: extendDefault + "[[rules]]\nid = 'github-pat'\n[rules.allowlist]\npaths = '^a$'"},
			[]fileContents{{"a": line, "b": line}},
			[]string{"b:1 github-pat"},
		},
		"allowlist for a rule": {
			fileContents{configFile: extendDefault + "[[allowlists]]\ntargetRules = ['github-pat']\npaths = ['^a$']"},
			[]fileContents{{"a": line + key}},
			[]string{"a:2 private-key"},
		},
		"allowlist alone": {
			fileContents{configFile: "[allowlist]\npaths = ['^a$']"},
			[]fileContents{{"a": line, "b": line}},
			[]string{"b:1 github-pat"},
		},
		"extends a file": {
			fileContents{configFile: "[extend]\npath = './ci/base.toml'", "ci/base.toml": customRule},
			[]fileContents{{"a": "acme-1234"}},
			[]string{"a:1 acme"},
		},
		"rule in two parts": {
			fileContents{configFile: compositeRule},
			[]fileContents{{"a": "user=\nacme-1234\n\nacme-5678"}},
			[]string{"a:2 acme"},
		},
		"config repaired": {
			fileContents{configFile: "["},
			[]fileContents{{configFile: extendDefault, "a": line}},
			[]string{".gitleaks.toml:0 config", ".gitleaks.toml:0 config", "a:1 github-pat"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			testRepo := gittest.New(t)
			base := commitFiles(testRepo, test.base)
			for _, content := range test.commits {
				commitFiles(testRepo, content)
			}
			assertFindings(t, newChangeSince(t, testRepo, base), test.expected...)
			addEmptyCommits(testRepo)
			assertFindings(t, newChangeSince(t, testRepo, base), test.expected...)
		})
	}
}

func TestInvalidConfigErrorIncludesLine(t *testing.T) {
	testRepo := gittest.New(t)
	base := commitFiles(testRepo, nil)
	for config, expected := range map[string]string{
		"title = 'x'\n[[rules]\n":                                ":2: ",
		"title = 'x'\n\ntitle = 'y'\n":                           ":3: ",
		"[[rules]]\nid = 'a'\nentropy = 'high'":                  ":3: ",
		"[[rules]]\nid = 'a'\nregex = '''(?<!a)b'''":             ":3: invalid regular expression",
		"[allowlist]\nregexes = [\n'" + token + "(',\n]":         ":3: invalid regular expression: missing closing )",
		"\n[[rules]]\nid = 'a'":                                  `:3: rule "a" has neither`,
		"[[rules]]\nid = 'a'\nregex = 'a'\nsecretGroup = 1":      `:2: rule "a" has secretGroup`,
		"[[rules]]\nid = \"\\u0041\\u005a\\u005a\"":              `:1: rule "AZZ" has neither`,
		"\nfilter = 'http.get(\"a\")'":                           ":2: invalid filter",
		"[extend]\npath = '/etc/gitleaks.toml'":                  ":2: extend.path",
		"[extend]\npath = '.gitleaks.toml'":                      ":2: a chain",
		"[[allowlists]]\npaths = ['a']\ntargetRules = ['nope']":  ":3: targetRules",
		"[[allowlists]]\npaths = ['a']\nregexTarget = 'nothing'": ":3: regexTarget",
	} {
		commitFiles(testRepo, fileContents{configFile: config})
		_, err := runWithRedaction(t, newChangeSince(t, testRepo, base), cache.NewMemoryStore())
		if err == nil || problem.Classify(err).Kind != problem.Usage ||
			!strings.HasPrefix(err.Error(), configFile+expected) || strings.Contains(err.Error(), token) {
			t.Errorf("%q: error = %v, expected %s", config, err, expected)
		}
	}
}

func TestParallelScanCoversEveryCommit(t *testing.T) {
	testRepo := gittest.New(t)
	base := commitFiles(testRepo, nil)
	var expected []string
	for i := range 2*minCommitsPerBatch + 1 {
		path := fmt.Sprintf("%02d", i)
		commitFiles(testRepo, fileContents{path: token})
		expected = append(expected, path+":1 github-pat")
	}
	if result := assertFindings(t, newChangeSince(t, testRepo, base), expected...); !strings.HasPrefix(result.Next, "git reset --soft "+base.Short()) {
		t.Errorf("Next = %q, expected a reset to the base", result.Next)
	}
}

func TestMergeScansOnlyItsResolution(t *testing.T) {
	testRepo := gittest.New(t)
	body := strings.Repeat("line\n", 20)
	commitFiles(testRepo, fileContents{"a": body})
	testRepo.RunGit("switch", "-qc", "target")
	base := commitFiles(testRepo, fileContents{"a": body + token})
	testRepo.RunGit("switch", "-q", "main")
	commitFiles(testRepo, fileContents{"a": "", "b": "first\n" + body})
	testRepo.RunGit("merge", "--no-commit", "target")
	commitFiles(testRepo, fileContents{"c": gittest.GenerateToken()})
	assertFindings(t, newChangeSince(t, testRepo, base), "c:1 github-pat")
	addEmptyCommits(testRepo)
	assertFindings(t, newChangeSince(t, testRepo, base), "c:1 github-pat")
}

func TestChangedSpansContainEveryNewLine(t *testing.T) {
	gittest.CheckProperty(t, 300, func(t *rapid.T) {
		var before, after strings.Builder
		for i, kind := range rapid.SliceOfN(rapid.IntRange(0, 4), 1, 30).Draw(t, "runs") {
			var run string
			for j := range rapid.SampledFrom([]int{1, 2, 40, 400}).Draw(t, "lines") {
				run += fmt.Sprintf("\t%c line %d of run %d\n", "Aa"[i%2], j, i*(kind%2))
			}
			before.WriteString([]string{run, run, run, "", "old\n"}[kind])
			after.WriteString([]string{run, run, "", run, "new\n"}[kind])
		}
		spans := findChangedSpans([]byte(before.String()), []byte(after.String()))
		offset := 0
		oldLines := map[string]bool{}
		for line := range strings.Lines(before.String()) {
			oldLines[line] = true
		}
		for line := range strings.Lines(after.String()) {
			containsLine := func(changed span) bool { return changed.start <= offset && offset+len(line) <= changed.end }
			if !oldLines[line] && !slices.ContainsFunc(spans, containsLine) {
				t.Fatalf("%q at %d is outside %v", line, offset, spans)
			}
			offset += len(line)
		}
	})
}

func TestSecretMovedAcrossPublishedCommitIsPreexisting(t *testing.T) {
	testRepo := gittest.New(t)
	base := commitFiles(testRepo, fileContents{"a": "a\n" + token})
	published := commitFiles(testRepo, fileContents{"a": "a\n"})
	commitFiles(testRepo, fileContents{"b": token})
	assertFindings(t, newChangeSince(t, testRepo, base, published))
}

func TestCommitFingerprintAppliesToFullScan(t *testing.T) {
	testRepo := gittest.New(t)
	ignoredCommit := commitFiles(testRepo, fileContents{"a": token})
	commitFiles(testRepo, fileContents{"a": "\n" + token + "\n" + gittest.GenerateToken(), ignoreFile: string(ignoredCommit) + ":a:github-pat:1"})
	repo := testRepo.Open()
	change := checks.NewCommittedChange(t.Context(), repo, repo.EmptyTree(), git.Range{Head: testRepo.ResolveRevision("HEAD")})
	change.IsWholeTree = true
	change.Rules = repo.Files(testRepo.ResolveRevision("HEAD^{tree}"))
	assertFindings(t, change, "a:3 github-pat")
}

func TestCachedPassAppliesOnlyToSubranges(t *testing.T) {
	testRepo := gittest.New(t)
	base := commitFiles(testRepo, nil)
	leak := commitFiles(testRepo, fileContents{"a": token})
	clean := commitFiles(testRepo, fileContents{"a": ""})
	commitFiles(testRepo, fileContents{"b": token + " gitleaks:allow"})
	store := cache.NewMemoryStore()
	tagged := newChangeSince(t, testRepo, base, leak)
	tagged.Messages = []string{token}
	for i, step := range []struct {
		change *checks.Change
		status checks.Status
		cached bool
	}{
		{newChangeSince(t, testRepo, base, leak), checks.Passed, false},
		{newChangeSince(t, testRepo, base, clean), checks.Passed, true},
		{tagged, checks.Failed, false},
		{newChangeSince(t, testRepo, base), checks.Failed, false},
		{newChangeSince(t, testRepo, base), checks.Failed, false},
	} {
		result, _ := runWithRedaction(t, step.change, store)
		if result.Status != step.status || result.Cached != step.cached || len(result.Findings) == 0 {
			t.Errorf("step %d: %+v", i, result)
		}
	}
}

func TestRedactor(t *testing.T) {
	testRepo := gittest.New(t)
	base := commitFiles(testRepo, fileContents{configFile: "[[rules]]\nid = 'acme'\npath = 'a'\nregex = 'pin (\\d{4})'\n"})
	redact := NewRedactor(newChangeSince(t, testRepo, base))
	for text, expected := range map[string]string{
		"ordinary text with a key":                               "ordinary text with a key",
		"a\nb " + token + " // gitleaks:allow":                   "a\nb [REDACTED] // gitleaks:allow",
		"pin 1234, got 1234":                                     "pin [REDACTED], got [REDACTED]",
		"v: " + base64.StdEncoding.EncodeToString([]byte(token)): "v: [REDACTED]",
		"u=%20" + token + "&v=%20":                               "u=[REDACTED]",
		"got:\n" + generatePrivateKey("\n") + "end":              "got:\n[REDACTED]\nend",
		strings.Repeat("é ", 5000) + token:                       strings.Repeat("é ", 5000) + "[REDACTED]",
	} {
		if actual := redact(text); actual != expected {
			t.Errorf("redacted text = %q, expected %q", actual, expected)
		}
	}
}

func TestRedactorAcceptsChangeWithoutHeadTree(t *testing.T) {
	repo := gittest.New(t).Open()
	change := &checks.Change{Repo: repo, Rules: repo.Files(repo.EmptyTree()), IsBootstrap: true}
	if actual := NewRedactor(change)(token); actual != redactedPlaceholder {
		t.Errorf("redacted text = %q, expected %q", actual, redactedPlaceholder)
	}
}
