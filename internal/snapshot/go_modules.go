package snapshot

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/proc"
)

const goDownloadTimeout = 5 * time.Minute

// goModules tracks the downloads of Go dependencies for one open snapshot.
type goModules struct {
	mutex     sync.Mutex
	manifests []git.Entry     // the go.mod, go.sum, go.work and go.work.sum files of the current tree
	attempted map[string]bool // by download key
}

func isGoManifest(name string) bool {
	if !strings.HasSuffix(name, ".mod") && !strings.HasSuffix(name, ".sum") && !strings.HasSuffix(name, ".work") {
		return false
	}
	return slices.Contains([]string{"go.mod", "go.sum", "go.work", "go.work.sum"}, path.Base(name))
}

// downloadGoModules fills the module cache for the Go module that contains tool.Dir, using the user's
// full environment. `go mod download` executes none of the module's code. A failed download is no error
// here: the tool may not need that dependency, and reports it if it does.
func (s *Snapshot) downloadGoModules(ctx context.Context, tool proc.Tool) error {
	s.goModules.mutex.Lock()
	defer s.goModules.mutex.Unlock()
	moduleDir := s.findGoModule(tool.Dir)
	if moduleDir == "" {
		return nil
	}
	// Other entries of tool.Env, such as PATH, may point at the change's programs.
	env := slices.DeleteFunc(slices.Clone(tool.Env), func(entry string) bool { return !strings.HasPrefix(entry, "GOWORK=") })
	keyParts := append([]string{moduleDir, os.Getenv("GOMODCACHE"), os.Getenv("GOPATH")}, env...)
	for _, manifest := range s.goModules.manifests {
		keyParts = append(keyParts, manifest.Path, string(manifest.ID))
	}
	key := hashName(strings.Join(keyParts, "\x00"))
	recordFile := filepath.Join(s.slot.dir, "go-modules", key)
	if s.goModules.attempted[key] || isDownloadComplete(recordFile) {
		return nil
	}
	s.goModules.attempted[key] = true
	goProgram := proc.FindExecutable("go")
	if goProgram == "" {
		return nil // a tool that needs Go reports its absence
	}
	restoreManifests, err := s.backUpGoManifests()
	if err != nil {
		return err
	}
	var output bytes.Buffer
	status, err := proc.Tool{
		Path: goProgram, Args: []string{"mod", "download", "-json"}, Dir: moduleDir, Stdout: &output, Timeout: goDownloadTimeout,
		BaseEnv: proc.UserEnviron(), Env: append(env, "GO111MODULE=on", "GIT_TERMINAL_PROMPT=0"),
	}.Run(ctx)
	if err == nil && status == 0 {
		recordDownload(recordFile, &output)
	}
	return restoreManifests()
}

// findGoModule returns the root of the Go module that contains dir, or "" if there is none or it is vendored.
func (s *Snapshot) findGoModule(dir string) string {
	name := s.Rel(dir)
	if len(s.goModules.manifests) == 0 || !filepath.IsLocal(name) {
		return ""
	}
	for !exists(s.Path(path.Join(name, "go.mod"))) && !exists(s.Path(path.Join(name, "go.work"))) {
		if name == "." {
			return ""
		}
		name = path.Dir(name)
	}
	if exists(s.Path(path.Join(name, "vendor", "modules.txt"))) {
		return ""
	}
	return s.Path(name)
}

// backUpGoManifests returns a function that undoes the edits of `go mod download`. That command adds
// missing checksums and requirements, which would hide that the tree lacks them.
func (s *Snapshot) backUpGoManifests() (func() error, error) {
	contents := map[string][]byte{} // nil for a file that does not exist
	for _, manifest := range s.goModules.manifests {
		checksumFile := strings.TrimSuffix(strings.TrimSuffix(manifest.Path, ".sum"), ".mod") + ".sum"
		for _, name := range []string{manifest.Path, checksumFile} {
			data, err := os.ReadFile(s.Path(name))
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
			contents[name] = data
		}
	}
	return func() error {
		var errs []error
		for name, original := range contents {
			if original == nil {
				errs = append(errs, os.RemoveAll(s.Path(name)))
			} else if current, err := os.ReadFile(s.Path(name)); err != nil || !bytes.Equal(current, original) {
				errs = append(errs, s.WriteFile(name, original))
			}
		}
		return errors.Join(errs...)
	}, nil
}

// recordDownload writes the module directories in the output of `go mod download -json` to recordFile.
func recordDownload(recordFile string, output *bytes.Buffer) {
	var directories bytes.Buffer
	for decoder := json.NewDecoder(output); decoder.More(); {
		var module struct{ Dir string }
		if decoder.Decode(&module) != nil {
			return
		}
		directories.WriteString(module.Dir + "\n")
	}
	_ = cache.WriteFile(recordFile, directories.Bytes()) // without the record, the next run repeats the command
}

// isDownloadComplete reports whether recordFile exists and the module cache has every directory that it lists.
func isDownloadComplete(recordFile string) bool {
	directories, err := os.ReadFile(recordFile)
	if err != nil {
		return false
	}
	for line := range strings.Lines(string(directories)) {
		if !exists(strings.TrimSuffix(line, "\n")) {
			return false
		}
	}
	return true
}
