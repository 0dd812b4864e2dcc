package toolchain

import (
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/proc"
)

// toolPathVariable, if set, replaces PATH and the well-known directories in the search for a tool.
const toolPathVariable = "SENTINEL_TOOL_PATH"

// pathMutex serialises updates of the PATH variable.
var pathMutex sync.Mutex

// FindProgram returns the path of the program name, or "" if no search directory has it.
func FindProgram(name string) string { return FindInDirectories(ListSearchDirectories(), name) }

// FindInDirectories returns the path of the first executable called name in dirs, or "".
func FindInDirectories(dirs []string, name string) string {
	for _, dir := range dirs {
		if program := proc.FindExecutable(filepath.Join(dir, name)); program != "" {
			return program
		}
	}
	return ""
}

// FindGo returns the path of the go command. It also puts that command first on PATH,
// where golangci-lint and tests look it up.
func FindGo() (string, error) {
	redirectUnwritableCaches()
	program := FindProgram("go")
	if program == "" {
		return "", problem.Blockedf("Go is not installed, and this repository has Go code to check").
			WithNextStep("install Go from https://go.dev/dl, then run: sentinel doctor --fix")
	}
	pathMutex.Lock()
	defer pathMutex.Unlock()
	if proc.FindExecutable("go") == program {
		return program, nil
	}
	if err := os.Setenv("PATH", filepath.Dir(program)+string(filepath.ListSeparator)+os.Getenv("PATH")); err != nil {
		return "", err
	}
	return program, nil
}

// ListSearchDirectories returns the directories to search for a tool, starting with preferred.
// It omits relative directories, through which the repository under check could supply the tool.
func ListSearchDirectories(preferred ...string) []string {
	dirs := filepath.SplitList(os.Getenv(toolPathVariable))
	if len(dirs) == 0 {
		dirs = slices.Concat(filepath.SplitList(os.Getenv("PATH")), listWellKnownDirectories())
	}
	return slices.DeleteFunc(slices.Concat(preferred, dirs), func(dir string) bool { return !filepath.IsAbs(dir) })
}

// listWellKnownDirectories returns the directories that a shell profile usually adds to PATH, and a GUI client does not.
func listWellKnownDirectories() []string {
	home, _ := os.UserHomeDir() // without a home directory these paths are relative, and the caller omits them
	dirs := []string{GetExecutableDirectory(), os.Getenv("GOBIN")}
	for _, root := range append(filepath.SplitList(os.Getenv("GOPATH")), os.Getenv("GOROOT")) {
		dirs = append(dirs, filepath.Join(root, "bin"))
	}
	dirs = append(dirs, filepath.Join(os.Getenv("CARGO_HOME"), "bin"), os.Getenv("PNPM_HOME"), findNvmVersion("default"))
	for _, dir := range []string{
		"go/bin", ".local/bin", ".local/go/bin", ".local/share/mise/shims", ".asdf/shims", ".nix-profile/bin",
		".cargo/bin", ".pyenv/shims", ".volta/bin", ".bun/bin", ".local/share/pnpm", "Library/pnpm",
		".local/share/fnm/aliases/default/bin", ".sdkman/candidates/maven/current/bin",
	} {
		dirs = append(dirs, filepath.Join(home, dir))
	}
	return append(dirs, "/usr/local/go/bin", "/opt/homebrew/bin", "/usr/local/bin", "/opt/local/bin",
		"/home/linuxbrew/.linuxbrew/bin", "/snap/bin", "/usr/bin", filepath.Join(os.Getenv("ProgramFiles"), "Go", "bin"))
}

// GetExecutableDirectory returns the directory of the running program, or "." if that is unknown.
func GetExecutableDirectory() string {
	executable, _ := os.Executable()
	return filepath.Dir(executable)
}
