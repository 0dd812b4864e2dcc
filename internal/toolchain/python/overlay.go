package python

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// An overlay is an empty virtual environment that has the programs of the user's environment, and that
// environment's packages on sys.path. pip and uv install into the overlay, and uninstall nothing outside it.

const (
	overlayModuleName = "_sentinel_import_redirect"
	maxLauncherBytes  = 64 << 10
)

func hashPath(path string) string {
	hash := sha256.Sum256([]byte(path))
	return hex.EncodeToString(hash[:4])
}

// writeOverlay fills directory with the overlay of source. The caller renames directory to overlay.
func writeOverlay(source, overlay VirtualEnv, directory string) error {
	config, err := os.ReadFile(filepath.Join(string(source), configName))
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(directory, configName), config, 0o600); err != nil {
		return err
	}
	for _, packageDir := range ListPackageDirectories(string(source)) {
		if err := writePathFile(packageDir, directory+strings.TrimPrefix(packageDir, string(source))); err != nil {
			return err
		}
	}
	programDir := VirtualEnv(directory).GetProgramDirectory()
	if err := os.Mkdir(programDir, 0o700); err != nil {
		return err
	}
	programs, _ := os.ReadDir(source.GetProgramDirectory()) // An environment without this directory has no programs.
	for _, program := range programs {
		if err := copyProgram(source, overlay, program, filepath.Join(programDir, program.Name())); err != nil {
			return err
		}
	}
	return nil
}

// writePathFile makes overlayPackageDir add packageDir to sys.path, evaluate its .pth files, and then load the import hook.
func writePathFile(packageDir, overlayPackageDir string) error {
	if err := os.MkdirAll(overlayPackageDir, 0o700); err != nil {
		return err
	}
	// The first line is for type checkers, which read the file without executing it.
	content := fmt.Sprintf("%s\nimport site; site.addsitedir(bytes.fromhex('%x').decode()); import %s\n", packageDir, packageDir, overlayModuleName)
	pathFile := filepath.Join(overlayPackageDir, overlayModuleName+".pth")
	return errors.Join(os.WriteFile(pathFile, []byte(content), 0o600), writeHook(overlayPackageDir, overlayModuleName))
}

// copyProgram creates destination for a program of source. A script that names source is rewritten for overlay, and any other is linked.
func copyProgram(source, overlay VirtualEnv, program os.DirEntry, destination string) error {
	original := filepath.Join(source.GetProgramDirectory(), program.Name())
	info, err := program.Info()
	if err != nil {
		return err
	}
	isInterpreter := strings.HasPrefix(program.Name(), "python") || strings.HasPrefix(program.Name(), "pypy")
	if resolved, err := filepath.EvalSymlinks(original); err == nil && isInterpreter && resolved != original {
		original = resolved // Python finds pyvenv.cfg beside the link, and the standard library beside its target.
	}
	if !info.Mode().IsRegular() || info.Size() > maxLauncherBytes {
		return os.Symlink(original, destination)
	}
	content, err := os.ReadFile(original)
	if err != nil {
		return err
	}
	if bytes.IndexByte(content, 0) >= 0 {
		return os.Symlink(original, destination)
	}
	return os.WriteFile(destination, rewriteLauncher(content, source, overlay), info.Mode().Perm()|0o600)
}

// rewriteLauncher returns the script content with the paths of overlay in place of those of source.
func rewriteLauncher(content []byte, source, overlay VirtualEnv) []byte {
	firstLine, body, _ := bytes.Cut(content, []byte("\n"))
	if bytes.HasPrefix(firstLine, []byte("#!/")) && bytes.Contains(firstLine, []byte("/bin/python")) && !bytes.Contains(firstLine, []byte(" ")) {
		// A shebang line cannot hold a long path or a space. These lines are valid in both sh and Python.
		return append([]byte("#!/bin/sh\n'''exec' \"${0%/*}/python\" \"$0\" \"$@\"\n' '''\n"), body...)
	}
	return bytes.ReplaceAll(content, []byte(source), []byte(overlay))
}
