package snapshot

import "golang.org/x/sys/unix"

// cloneFile creates destination as a copy-on-write clone of source, and reports whether it succeeded.
func cloneFile(source, destination string) bool {
	return unix.Clonefile(source, destination, 0) == nil
}
