package golang

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"go/version"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/internal/toolchain/golang/gocode"
	"github.com/sentinel-gate/sentinel/policies"
)

//go:embed test_recorder.go.txt
var recorderSource string

const (
	recorderImportPath = "0sentinel/recorder"
	// logDirectoryVariable names the directory in which each test binary creates its input log.
	logDirectoryVariable = "SENTINEL_INPUT_LOGS"
)

// goEnvironment holds the values of `go env` for one module.
type goEnvironment struct {
	Root        string `json:"GOROOT"`
	Version     string `json:"GOVERSION"`
	ModuleCache string `json:"GOMODCACHE"`
	Flags       string `json:"GOFLAGS"`
}

// readGoEnvironment returns the settings for the module of pkg, or the zero value if the go command rejects that module.
func readGoEnvironment(ctx context.Context, workspace *gocode.Workspace, pkg *gocode.Package) (goEnvironment, error) {
	var output strings.Builder
	tool := workspace.BuildCommand(workspace.GoProgram, nil, []*gocode.Package{pkg})
	tool.Args = []string{"env", "-json", "GOROOT", "GOVERSION", "GOMODCACHE", "GOFLAGS"}
	tool.Stdout = &output
	exitStatus, err := workspace.Run(ctx, tool)
	if err != nil || exitStatus != 0 {
		return goEnvironment{}, err
	}
	var environment goEnvironment
	if err := json.Unmarshal([]byte(output.String()), &environment); err != nil {
		return goEnvironment{}, err
	}
	return environment, nil
}

// supportsRecorder reports whether go test accepts the recorder's overlay under policy. The order of package initialization
// is specified since Go 1.21. The go command accepts one overlay, and none for a toolchain that is in the module cache.
func (e goEnvironment) supportsRecorder(policy policies.Coverage) bool {
	release, _, _ := strings.Cut(e.Version, " ")
	relativeRoot, err := filepath.Rel(e.ModuleCache, e.Root)
	isDownloaded := err == nil && filepath.IsLocal(relativeRoot)
	return version.Compare(release, "go1.21") >= 0 && !isDownloaded && !strings.Contains(fmt.Sprint(e.Flags, policy.Flags), "-overlay")
}

// writeRecorderOverlay writes to directory an overlay that links the recorder into each test binary, and returns its path.
// Only the generated main package imports testdeps, so every other package keeps its entry in the build cache.
func writeRecorderOverlay(directory, goRoot string) (string, error) {
	sources := map[string]string{
		recorderImportPath + "/recorder.go":     recorderSource,
		"testing/internal/testdeps/sentinel.go": "package testdeps\n\nimport _ \"" + recorderImportPath + "\"\n",
	}
	overlay := struct{ Replace map[string]string }{Replace: map[string]string{}}
	for name, source := range sources {
		file := filepath.Join(directory, path.Base(name))
		if err := os.WriteFile(file, []byte(source), 0o600); err != nil {
			return "", err
		}
		overlay.Replace[filepath.Join(goRoot, "src", filepath.FromSlash(name))] = file
	}
	data, err := json.Marshal(overlay)
	if err != nil {
		return "", err
	}
	overlayPath := filepath.Join(directory, "overlay.json")
	if err := os.WriteFile(overlayPath, data, 0o600); err != nil {
		return "", err
	}
	return overlayPath, nil
}

// readInputLogs parses the logs in logDirectory. The result is keyed by package directory, and omits a truncated log.
func (r *testRun) readInputLogs(logDirectory string) (map[string]*toolchain.TestInputs, error) {
	const fieldsPerEvent = 3
	entries, err := os.ReadDir(logDirectory)
	if err != nil {
		return nil, err
	}
	inputsByDirectory := map[string]*toolchain.TestInputs{}
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(logDirectory, entry.Name()))
		if err != nil {
			return nil, err
		}
		fields := strings.Split(string(data), "\x00")
		if len(fields)%fieldsPerEvent != 1 || fields[0] != "start" || fields[len(fields)-1] != "" {
			continue
		}
		packageDirectory := r.workspace.Rel(fields[1])
		// The log has no event for a C library that opens a fixture, or for os.Link.
		inputs := &toolchain.TestInputs{Subtrees: []string{path.Join(packageDirectory, "testdata")}}
		for event := range slices.Chunk(fields[fieldsPerEvent:len(fields)-1], fieldsPerEvent) {
			r.addEvent(inputs, event[0], event[1], event[2])
		}
		inputsByDirectory[packageDirectory] = toolchain.MergeInputs(inputsByDirectory[packageDirectory], inputs)
	}
	return inputsByDirectory, nil
}

// addEvent adds to inputs the operation on name, which a test performed with the working directory directory.
func (r *testRun) addEvent(inputs *toolchain.TestInputs, operation, directory, name string) {
	if operation == "getenv" {
		inputs.Variables = append(inputs.Variables, name)
		return
	}
	paths := r.listInputPaths(directory, name)
	if operation == "stat" {
		inputs.StatPaths = append(inputs.StatPaths, paths...)
		return
	}
	inputs.OpenedPaths = append(inputs.OpenedPaths, paths...)
	// The snapshot's own repository describes every file of the tree.
	isGitFile := func(name string) bool { return strings.HasPrefix(name, ".git/") }
	inputs.IsIncomplete = inputs.IsIncomplete || operation == "exec" || slices.ContainsFunc(paths, isGitFile)
}

// listInputPaths returns the paths that an access to name from directory depends on: name itself and the file that it resolves to.
// A path in the snapshot is relative to its root. Temporary files that no longer exist are omitted.
func (r *testRun) listInputPaths(directory, name string) []string {
	if !filepath.IsAbs(name) {
		name = directory + string(filepath.Separator) + name // filepath.Join would apply ".." before a symbolic link.
	}
	files := []string{filepath.Clean(name)}
	if resolved, err := filepath.EvalSymlinks(name); err == nil && resolved != files[0] {
		files = append(files, resolved)
	}
	var paths []string
	for _, file := range files {
		treePath := r.workspace.Rel(file)
		switch {
		case filepath.IsAbs(treePath) && isDeletedTemporaryFile(file):
		case !filepath.IsAbs(treePath) && slices.Contains(strings.Split(treePath, "/"), "node_modules"):
			paths = append(paths, treePath, filepath.Join(r.workTree, treePath)) // The snapshot has a copy of the user's.
		default:
			paths = append(paths, treePath)
		}
	}
	return paths
}

func isDeletedTemporaryFile(file string) bool {
	if !strings.HasPrefix(file, filepath.Clean(os.TempDir())+string(filepath.Separator)) {
		return false
	}
	_, err := os.Stat(filepath.Dir(file))
	return errors.Is(err, os.ErrNotExist)
}
