package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sentinel-gate/sentinel/internal/gittest"
	"github.com/sentinel-gate/sentinel/internal/proc"
)

// readmeSetup creates the README's two clones of a project with one commit.
const readmeSetup = `
git init -q seed && git -C seed commit -q --allow-empty -m Start && git clone -q --bare seed project.git
for who in dev ada; do git clone -q -c user.name=$who -c user.email=$who@example.com project.git $who; done
(cd dev && sentinel install-hook) && (cd ada && sentinel install-hook)
mkdir ~/.ssh && ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519`

// Each command in the README's transcripts must print the output shown there, in an isolated home.
// The prompt selects the clone, a line "…" matches any lines, and ids may differ.
func TestReadmeTranscripts(t *testing.T) {
	if testing.Short() {
		t.Skip("the scenarios are not unit tests")
	}
	t.Parallel()
	readme, err := os.ReadFile(filepath.Join("..", "..", "README.md"))
	if err != nil {
		t.Fatal(err)
	}
	workDirectory := t.TempDir()
	env := append(proc.RemoveVariables(proc.Environ(), proc.AgentVariables...), gittest.CreateHome(filepath.Join(workDirectory, "home"))...)
	runInClone := func(clone, command string) string {
		cmd := exec.Command("sh", "-c", command)
		cmd.Dir = filepath.Join(workDirectory, clone)
		cmd.Env = env
		output, _ := cmd.CombinedOutput()                                                          // some transcripts show a refusal
		return regexp.MustCompile(`(?m)^sentinel: \w+: .*\n`).ReplaceAllString(string(output), "") // remove progress lines
	}
	runInClone("", readmeSetup)

	promptPattern := regexp.MustCompile(`(?m)^(dev|ada)\$ (.*)\n`)
	idPattern := regexp.MustCompile(`\b[0-9a-f]{10}\b`)
	commandCount := 0
	for _, block := range regexp.MustCompile("(?s)```console\n(.*?)```").FindAllStringSubmatch(string(readme), -1) {
		expectedOutputs := promptPattern.Split(block[1], -1)[1:]
		for i, promptMatch := range promptPattern.FindAllStringSubmatch(block[1], -1) {
			expectedPattern := strings.ReplaceAll(idPattern.ReplaceAllString(regexp.QuoteMeta(expectedOutputs[i]), "[0-9a-f]{10}"), "…\n", `(.*\n)*`)
			if actual := runInClone(promptMatch[1], promptMatch[2]); !regexp.MustCompile(`\A` + expectedPattern + `\z`).MatchString(actual) {
				t.Errorf("%s printed:\n%s\nThe README has:\n%s", promptMatch[2], actual, expectedOutputs[i])
			}
			commandCount++
		}
	}
	if commandCount == 0 {
		t.Error("the README has no transcript")
	}
}
