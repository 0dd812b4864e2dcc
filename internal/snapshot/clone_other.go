//go:build !darwin

package snapshot

// cloneFile reports false: only macOS needs a separate system call to clone a file.
func cloneFile(_, _ string) bool { return false }
