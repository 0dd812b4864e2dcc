package push_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/change"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/gittest"
	"github.com/sentinel-gate/sentinel/internal/handler/push"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/remote"
	"github.com/sentinel-gate/sentinel/policies"
)

func TestMain(m *testing.M) { gittest.Main(m.Run) }

const scansOnlyPolicy = "protected: [main, release*]\nlint: {stages: []}\ncoverage: {stages: []}\ncomplexity: {stages: []}\npaths: {max_size: 1KB}\nreview: {required: false}\n"

// createHistory creates commits that add, move, merge and remove secrets, forbidden lines and large files.
func createHistory(t *rapid.T, r *gittest.Repo) (commits []git.ID) {
	contents := []string{"", "plain\n", "other\n", "chmod 777 /srv\n", strings.Repeat("large\n", 200),
		"GITHUB_TOKEN=" + gittest.GenerateToken() + "\n", "GITHUB_TOKEN=" + gittest.GenerateToken() + "\n"}
	var trees []map[string]string
	var stream strings.Builder
	for n := range 14 {
		files, message := map[string]string{policies.File: scansOnlyPolicy}, fmt.Sprint("Edit ", n)
		if rapid.IntRange(0, 15).Draw(t, "message") == 9 {
			message += "\n\n" + contents[5]
		}
		fmt.Fprintf(&stream, "commit refs/made/%02d\nmark :%d\ncommitter A <a@example.com> %d +0000\ndata %d\n%s\n", n, n+1, 1e9+n, len(message), message)
		if n > 0 {
			for i, parent := range rapid.SliceOfNDistinct(rapid.IntRange(max(n-4, 0), n-1), 1, 2, rapid.ID).Draw(t, "parents") {
				fmt.Fprintf(&stream, "%s :%d\n", []string{"from", "merge"}[i], parent+1)
				maps.Copy(files, trees[parent])
			}
			files[rapid.SampledFrom([]string{"a.sh", "b.sh", "c/d.sh"}).Draw(t, "file")] = contents[rapid.IntRange(0, len(contents)-1).Draw(t, "content")]
		}
		trees = append(trees, files)
		stream.WriteString("deleteall\n")
		for name, content := range files {
			if content != "" {
				fmt.Fprintf(&stream, "M 100644 inline %s\ndata %d\n%s\n", name, len(content), content)
			}
		}
	}
	r.RunGitWithInput(stream.String(), "fast-import", "--quiet")
	for id := range strings.FieldsSeq(r.RunGit("for-each-ref", "--format=%(objectname)", "refs/made")) {
		commits = append(commits, git.ID(id))
	}
	return commits
}

// The refs of one push share git processes. Each must get the verdict that it would get alone, after those before it.
func TestBatchedRefsGetTheirIndividualVerdicts(t *testing.T) {
	observed := map[string]bool{}
	gittest.CheckProperty(t, 8, func(rt *rapid.T) {
		clone, server := gittest.New(rt), gittest.New(rt, "--bare")
		commit := rapid.SampledFrom(createHistory(rt, clone))
		if err := os.WriteFile(filepath.Join(server.Dir, "objects/info/alternates"), []byte(filepath.Join(clone.Dir, ".git/objects")), 0o600); err != nil {
			rt.Fatal(err)
		}
		for _, branch := range []string{"main", "release1", "release2"} {
			server.RunGit("update-ref", git.BranchPrefix+branch, string(commit.Draw(rt, branch)))
		}
		var updates []change.Update
		for n := range 9 {
			u := change.Update{RefUpdate: git.RefUpdate{Ref: fmt.Sprint("refs/heads/b", n), New: commit.Draw(rt, "head")}}
			if n >= 5 {
				u.Ref = fmt.Sprint("refs/tags/t", n)
			}
			if n >= 7 {
				clone.RunGit("tag", "-a", "-m", "Release", u.Ref[len("refs/tags/"):], string(u.New))
				u.New = clone.ResolveRevision(u.Ref)
			}
			updates = append(updates, u)
		}
		isServer := rapid.Bool().Draw(rt, "on the server")
		evaluate := func(updates ...change.Update) []string {
			repo := map[bool]*gittest.Repo{true: server, false: clone}[isServer].Open()
			view, err := remote.NewLiveView(t.Context(), repo, map[bool]string{false: server.Dir}[isServer])
			if err != nil {
				rt.Fatal(err)
			}
			opened := session.Env{Repo: repo}.NewSession(view, session.Options{Resolution: change.Options{Cache: cache.NewMemoryStore(), IsEnforcing: isServer}})
			verdicts, err := push.Evaluate(t.Context(), opened, updates)
			if err != nil {
				rt.Fatal(err)
			}
			return serializeVerdicts(verdicts, observed)
		}
		batched := evaluate(updates...)
		for i, u := range updates {
			if individual := evaluate(u); !slices.Equal(individual, batched[i:i+1]) {
				rt.Fatalf("alone:\n%s\ntogether:\n%s", individual, batched[i])
			}
			server.RunGit("update-ref", u.Ref, string(u.New))
		}
	})
	if testing.Short() { // -short runs too few cases to observe every status
		return
	}
	for _, check := range []string{"patterns", "secrets", "paths"} {
		if !observed[check+" passed"] || !observed[check+" failed"] {
			t.Errorf("%s has not both passed and failed: %v", check, observed)
		}
	}
	if !observed["main"] || !observed["release1"] || !observed["release2"] {
		t.Errorf("a protected branch was never the target: %v", observed)
	}
}

// serializeVerdicts returns each verdict as JSON without its timing, and adds its target and statuses to observed.
func serializeVerdicts(verdicts []gate.Verdict, observed map[string]bool) (serialized []string) {
	for _, v := range verdicts {
		observed[v.Target] = true
		for i, r := range v.Checks {
			v.Checks[i].Elapsed = 0
			v.Checks[i].Cached = false
			observed[r.Name+" "+string(r.Status)] = true
		}
		data, _ := json.Marshal(v) // a Verdict always marshals
		serialized = append(serialized, string(data))
	}
	return serialized
}
