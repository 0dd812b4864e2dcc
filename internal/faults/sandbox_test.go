//go:build linux

package faults

import (
	"cmp"
	"flag"
	"fmt"
	"hash/fnv"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/sentinel-gate/sentinel/internal/gittest"
	"github.com/sentinel-gate/sentinel/internal/text"
)

func TestMain(m *testing.M) {
	flag.Parse()
	if !testing.Short() { // every test here builds and runs the program
		gittest.Main(m.Run)
	}
}

// buildBinary builds sentinel once, and returns the directory that contains it.
var buildBinary = sync.OnceValues(func() (string, error) {
	// Go's test cache tracks only the files that the test accesses, so stat every source file.
	for _, source := range []string{"cmd", "checks", "hooks", "internal", "policies", "go.mod"} {
		_ = filepath.WalkDir(filepath.Join("..", "..", source), func(name string, _ fs.DirEntry, err error) error {
			_, _ = os.Stat(name)
			return err
		})
	}
	dir := filepath.Join(os.Getenv("HOME"), "bin")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", dir+"/", "../../cmd/sentinel").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return dir, nil
})

// sandbox is a remote and its clone, dev, with an isolated home, cache and temporary directory.
type sandbox struct {
	*testing.T
	root string
	env  []string
	rand *rand.Rand
}

// initRepositoriesScript creates the remote and the clone. setsid keeps receive-pack alive when its client is killed, as on a real server.
const initRepositoriesScript = `
mkdir tmp
ssh-keygen -q -t ed25519 -N '' -f key
git config --global gpg.format ssh
git config --global user.signingkey "$ROOT/key"
git config --global remote.origin.receivepack 'setsid -w git-receive-pack'
git init -q --bare --template= origin.git
git init -q --template= dev
cd dev
git config remote.origin.url "$ROOT/origin.git"
git config remote.origin.fetch '+refs/heads/*:refs/remotes/origin/*'
echo '# App' >README.md
git add . && git commit -qm Begin && git push -qu origin main
`

func newSandbox(t *testing.T, setup string) *sandbox { return newSandboxIn(t, t.TempDir(), setup) }

func newSandboxIn(t *testing.T, dir, setup string) *sandbox {
	t.Helper()
	bin, err := buildBinary()
	if err != nil {
		t.Fatal(err)
	}
	nameHash := fnv.New64()
	_, _ = nameHash.Write([]byte(t.Name()))
	source := rand.NewPCG(uint64(getIntVariable("PROPERTY_SEED", 1)), nameHash.Sum64())
	s := &sandbox{T: t, root: filepath.Join(dir, "now"), rand: rand.New(source)}
	s.env = append(append(os.Environ(), gittest.CreateHome(filepath.Join(s.root, "home"))...),
		"ROOT="+s.root, "TMPDIR="+filepath.Join(s.root, "tmp"), "PATH="+bin+":"+os.Getenv("PATH"), "GIT_CEILING_DIRECTORIES="+dir)
	s.mustRun(initRepositoriesScript + setup)
	return s
}

func getIntVariable(name string, defaultValue int) int {
	n, _ := strconv.Atoi(os.Getenv(name))
	return cmp.Or(n, defaultValue)
}

func getRoundCount(defaultValue int) int { return getIntVariable("PROPERTY_CASES", defaultValue) }

// newCommand returns a shell that runs script in the clone and exits at the first error.
func (s *sandbox) newCommand(script string) *exec.Cmd {
	cmd := exec.Command("sh", "-ec", `cd "$ROOT"; [ ! -d dev ] || cd dev`+"\n"+script)
	cmd.Env = s.env
	return cmd
}

func (s *sandbox) runScript(script string) (string, error) {
	output, err := s.newCommand(script).CombinedOutput()
	return string(output), err
}

func (s *sandbox) mustRun(script string) string {
	s.Helper()
	output, err := s.runScript(script)
	if err != nil {
		s.Fatalf("%s\n%v: %s", script, err, output)
	}
	return output
}

// expectFailure requires that script fails without a panic and prints expectedOutput.
func (s *sandbox) expectFailure(script, expectedOutput string) {
	s.Helper()
	output, err := s.runScript(script)
	if err == nil || !strings.Contains(output, expectedOutput) || strings.Contains(output, "goroutine ") {
		s.Fatalf("%s\nexpected a failure with %q; the result is %v: %s", script, expectedOutput, err, output)
	}
}

// expectOutput requires that script succeeds and prints expectedOutput.
func (s *sandbox) expectOutput(script, expectedOutput string) {
	s.Helper()
	if output := s.mustRun(script); !strings.Contains(output, expectedOutput) {
		s.Fatalf("%s\nexpected the output to contain %q: %s", script, expectedOutput, output)
	}
}

// saveState copies the sandbox, and returns a function that restores the copy.
func (s *sandbox) saveState() (restore func()) {
	s.mustRun(`cp -a "$ROOT" "$ROOT.saved"`)
	return func() { s.mustRun(`cd ..; rm -rf -- *; cp -a "$ROOT.saved/." .`) }
}

// listRecords returns the record lines of the repository at gitDir.
func (s *sandbox) listRecords(gitDir string) []string {
	return strings.FieldsFunc(s.mustRun(`git --git-dir="$ROOT"/`+text.QuoteShellWord(gitDir)+` grep -h '^{' refs/notes/sentinel -- 2>/dev/null || true`),
		func(r rune) bool { return r == '\n' })
}
