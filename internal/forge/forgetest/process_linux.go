package forgetest

import (
	"os"
	"syscall"
)

const nobodyID = 65534

// newServerProcessAttributes kills Gitea when the test process exits. Gitea does not run as root, so root runs it as nobody.
func newServerProcessAttributes() *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if os.Getuid() == 0 {
		attributes.Credential = &syscall.Credential{Uid: nobodyID, Gid: nobodyID}
	}
	return attributes
}

// chownToServerUser makes the user that runs Gitea the owner of path.
func chownToServerUser(path string) error {
	if os.Getuid() != 0 {
		return nil
	}
	return os.Chown(path, nobodyID, nobodyID)
}
