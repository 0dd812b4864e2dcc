// Package python lets a command in a snapshot use the user's Python environment, without
// importing from the working tree and without writing to that environment.
package python

import (
	_ "embed"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

//go:embed import_redirect.py
var importRedirectSource string

const configName = "pyvenv.cfg"

// VirtualEnv is the absolute path of a virtual environment, or "" for none.
type VirtualEnv string

// FindVirtualEnv returns the environment of a project. directories are the absolute paths of the project and its
// ancestors in the working tree, nearest first. An environment in one of them has precedence over the active one.
func FindVirtualEnv(directories []string) VirtualEnv {
	var candidates []string
	for _, directory := range directories {
		for _, name := range []string{os.Getenv("UV_PROJECT_ENVIRONMENT"), ".venv", "venv", "env", ".env"} {
			if filepath.IsAbs(name) {
				candidates = append(candidates, name)
			} else if name != "" {
				candidates = append(candidates, filepath.Join(directory, name))
			}
		}
	}
	active := os.Getenv("VIRTUAL_ENV")
	if len(directories) > 0 && filepath.Dir(active) == directories[0] {
		candidates = slices.Insert(candidates, 0, active) // The user has selected one of the project's environments.
	}
	for _, candidate := range append(candidates, active) {
		if _, err := os.Stat(filepath.Join(candidate, configName)); err == nil && filepath.IsAbs(candidate) {
			return VirtualEnv(candidate)
		}
	}
	return ""
}

// GetProgramDirectory returns the directory of the environment's executables.
func (v VirtualEnv) GetProgramDirectory() string {
	if runtime.GOOS == "windows" {
		return filepath.Join(string(v), "Scripts")
	}
	return filepath.Join(string(v), "bin")
}

// ListPackageDirectories returns the site-packages directories of the installation at prefix.
func ListPackageDirectories(prefix string) []string {
	var directories []string
	for _, library := range []string{"lib", "lib64"} {
		root := filepath.Join(prefix, library)
		if info, err := os.Lstat(root); err != nil || !info.IsDir() {
			continue
		}
		entries, _ := os.ReadDir(root) // An unreadable directory has no packages.
		for _, entry := range entries {
			if entry.Name() == "site-packages" {
				directories = append(directories, filepath.Join(root, entry.Name()))
			} else if entry.IsDir() && (strings.HasPrefix(entry.Name(), "python") || strings.HasPrefix(entry.Name(), "pypy")) {
				directories = append(directories, filepath.Join(root, entry.Name(), "site-packages"))
			}
		}
	}
	return directories
}

// Options are the parameters of Prepare. All paths are absolute.
type Options struct {
	// VirtualEnv is the user's environment, if any.
	VirtualEnv VirtualEnv
	// Imports from WorkTrees are redirected to SnapshotDir.
	WorkTrees   []string
	SnapshotDir string
	// TempDir receives the generated files. CacheDir persists, and holds the environment that uv creates if there is none.
	TempDir, CacheDir string
}

// Prepare writes the import hook and the overlay of options.VirtualEnv. It returns the environment
// that the command must use instead of the user's, and the command's variables as NAME=VALUE.
func Prepare(options Options) (VirtualEnv, []string, error) {
	hookDir := filepath.Join(options.TempDir, "python-hook")
	if err := createOnce(hookDir, func(directory string) error { return writeHook(directory, "sitecustomize") }); err != nil {
		return "", nil, err
	}
	separator := string(filepath.ListSeparator)
	variables := []string{
		"SENTINEL_SNAPSHOT=" + options.SnapshotDir,
		"SENTINEL_WORK_TREES=" + strings.Join(options.WorkTrees, separator),
		"SENTINEL_VIRTUAL_ENV=" + string(options.VirtualEnv),
		"PYTHONPATH=" + strings.TrimSuffix(hookDir+separator+os.Getenv("PYTHONPATH"), separator),
		// A shared bytecode cache is validated by size and whole seconds, so it could mistake the base for the head.
		"PYTHONPYCACHEPREFIX=",
	}
	uvVariables := []string{"UV_PROJECT_ENVIRONMENT=" + filepath.Join(options.CacheDir, "uv")}
	if options.VirtualEnv == "" {
		return "", append(variables, uvVariables...), nil
	}
	overlay := options.VirtualEnv
	if runtime.GOOS != "windows" { // There, a launcher is a binary that embeds its interpreter's path.
		overlay = VirtualEnv(filepath.Join(options.TempDir, "venv-"+hashPath(string(options.VirtualEnv))))
		if err := createOnce(string(overlay), func(directory string) error { return writeOverlay(options.VirtualEnv, overlay, directory) }); err != nil {
			return "", nil, err
		}
	}
	if options.isProjectEnvironment() {
		uvVariables = []string{"UV_PROJECT_ENVIRONMENT=" + string(overlay), "UV_NO_SYNC=1"}
	}
	return overlay, slices.Concat(variables, uvVariables, []string{"VIRTUAL_ENV=" + string(overlay), "PYTHONDONTWRITEBYTECODE=1"}), nil
}

// isProjectEnvironment reports whether uv may use o.VirtualEnv. It ignores an active environment outside the project.
func (o Options) isProjectEnvironment() bool {
	isParent := func(workTree string) bool {
		return strings.HasPrefix(string(o.VirtualEnv), workTree+string(filepath.Separator))
	}
	return slices.ContainsFunc(o.WorkTrees, isParent) || string(o.VirtualEnv) == os.Getenv("UV_PROJECT_ENVIRONMENT")
}

func writeHook(directory, moduleName string) error {
	return os.WriteFile(filepath.Join(directory, moduleName+".py"), []byte(importRedirectSource), 0o600)
}

// createOnce calls populate on a temporary directory and renames that to directory, unless directory exists. It is safe for concurrent use.
func createOnce(directory string, populate func(temporaryDir string) error) error {
	if _, err := os.Stat(directory); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(directory), 0o700); err != nil {
		return err
	}
	temporaryDir, err := os.MkdirTemp(filepath.Dir(directory), "new")
	if err != nil {
		return err
	}
	if err := populate(temporaryDir); err != nil {
		return err
	}
	if err := os.Rename(temporaryDir, directory); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	return nil
}
