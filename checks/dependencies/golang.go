package dependencies

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/module"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
)

// standaloneGoEnv makes go ignore workspaces and vendor directories, and disables credential prompts.
var standaloneGoEnv = []string{"GOWORK=off", "GO111MODULE=on", "GOFLAGS=-mod=mod", "GIT_TERMINAL_PROMPT=0"}

func (r *licenseResolver) resolveGoLicense(ctx context.Context, files git.Files, dependency declaredDependency) (licenseInfo, error) {
	if dependency.replaceDirectory != "" {
		return r.resolveLocalLicense(files, dependency)
	}
	if isGoWorkspaceMember(files, dependency) {
		return licenseInfo{isFirstParty: true}, nil
	}
	if err := module.Check(dependency.source, dependency.version); err != nil {
		return licenseInfo{UnknownReason: err.Error()}, nil //nolint:nilerr // the error is reported as a finding
	}
	key := cache.NewKey("go licence", dependency.source, dependency.version) // module versions are immutable
	if cached, ok := cache.Get[licenseInfo](r.in.Cache, key); ok {
		return cached, nil
	}
	dir, err := r.downloadModule(ctx, files, dependency)
	if err != nil {
		return licenseInfo{}, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return licenseInfo{}, err
	}
	var fileNames []string
	for _, entry := range entries {
		if !entry.IsDir() {
			fileNames = append(fileNames, entry.Name())
		}
	}
	license, err := r.identifyLicense(fileNames, func(name string) ([]byte, error) { return os.ReadFile(filepath.Join(dir, name)) })
	if err != nil {
		return licenseInfo{}, err
	}
	cache.Put(r.in.Cache, key, license)
	return license, nil
}

// resolveLocalLicense returns the licence of a module that is replaced by a directory. A directory without a
// licence file is first-party code.
func (r *licenseResolver) resolveLocalLicense(files git.Files, dependency declaredDependency) (licenseInfo, error) {
	relativePath := strings.ReplaceAll(dependency.replaceDirectory, `\`, "/")
	dir := path.Join(path.Dir(dependency.manifest), relativePath)
	if !strings.HasPrefix(relativePath, ".") || !fs.ValidPath(dir) {
		return licenseInfo{UnknownReason: "it lies outside the repository"}, nil
	}
	goMod, err := files.FindEntry(path.Join(dir, "go.mod"))
	if err != nil {
		return licenseInfo{}, err
	}
	if goMod.ID == "" {
		return licenseInfo{UnknownReason: "the repository's own files hold no module there"}, nil
	}
	entries, err := files.ListDirectory(dir)
	if err != nil {
		return licenseInfo{}, err
	}
	var fileNames []string
	for _, entry := range entries {
		if entry.Mode != git.ModeDir {
			fileNames = append(fileNames, path.Base(entry.Path))
		}
	}
	if dir == "." || !slices.ContainsFunc(fileNames, isLicenseFile) {
		return licenseInfo{isFirstParty: true}, nil
	}
	slices.Sort(fileNames)
	return r.identifyLicense(fileNames, func(name string) ([]byte, error) { return files.Read(path.Join(dir, name)) })
}

// downloadModule returns the directory of dependency in the module cache. It runs go in an empty module, so
// that the repository's directives do not apply, and verifies the download with the repository's go.sum.
func (r *licenseResolver) downloadModule(ctx context.Context, files git.Files, dependency declaredDependency) (string, error) {
	goTool, err := toolchain.FindGo()
	if err != nil {
		return "", err
	}
	dir, err := r.in.Repo.CreateTempDir()
	if err != nil {
		return "", err
	}
	goSum, _ := files.Read(path.Join(path.Dir(dependency.manifest), "go.sum")) // without a go.sum, go queries the checksum database
	if err := os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module licence.invalid\n"), 0o600); err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(dir, "go.sum"), goSum, 0o600); err != nil {
		return "", err
	}
	var stdout, stderr strings.Builder
	exitCode, err := proc.Tool{
		Path: goTool, Args: []string{"mod", "download", "-json", dependency.source + "@" + dependency.version}, Dir: dir,
		Env: standaloneGoEnv, Stdout: &stdout, Stderr: &stderr, Timeout: lookupTimeout,
	}.Run(ctx)
	if err != nil {
		return "", fmt.Errorf("go mod download %s: %w", dependency.source, err)
	}
	var response struct{ Dir, Error string }
	if json.Unmarshal([]byte(stdout.String()), &response) != nil || exitCode != 0 || response.Dir == "" {
		cause := strings.TrimSpace(cmp.Or(response.Error, stderr.String()))
		return "", problem.Blockedf("cannot read the licence of %s: %s", dependency, cause).
			WithNextStep("go mod download " + text.QuoteShellWord(dependency.source+"@"+dependency.version))
	}
	return response.Dir, nil
}
