package proc

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// SetProcessGroup makes cmd start in a new process group.
func SetProcessGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func killProcessGroup(cmd *exec.Cmd) error {
	if cmd.ProcessState != nil {
		return os.ErrProcessDone // the process id may have been reused
	}
	return exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(cmd.Process.Pid)).Run()
}

// KillOnParentExit does nothing on Windows, where a child process keeps running if this process is killed.
func KillOnParentExit(*exec.Cmd) (stopWatchdog func()) { return func() {} }

// IsWritable reports whether this process may create files in dir.
func IsWritable(dir string) bool {
	probeFile, err := os.CreateTemp(dir, "tmp-")
	if err != nil {
		return false
	}
	_ = probeFile.Close()
	return os.Remove(probeFile.Name()) == nil
}

// IsPrivateDir reports true, since the temporary directory on Windows is per user.
func IsPrivateDir(string) bool { return true }
