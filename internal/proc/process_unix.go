//go:build unix

package proc

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// SetProcessGroup makes cmd start in a new process group.
func SetProcessGroup(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

func killProcessGroup(cmd *exec.Cmd) error {
	return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
}

// KillOnParentExit kills the started cmd, or its process group if it has its own, if this process dies before
// stopWatchdog is called. SIGKILL cannot be handled, so a watchdog shell waits for EOF on a pipe from this process.
func KillOnParentExit(cmd *exec.Cmd) (stopWatchdog func()) {
	targetPID := cmd.Process.Pid
	if cmd.SysProcAttr != nil && cmd.SysProcAttr.Setpgid {
		targetPID = -targetPID
	}
	watchdog := exec.Command("/bin/sh", "-c", `read -r _ || kill -s KILL -- "$0"`, strconv.Itoa(targetPID))
	SetProcessGroup(watchdog)
	pipe, err := watchdog.StdinPipe()
	if err != nil || watchdog.Start() != nil {
		return func() {}
	}
	return func() {
		_, _ = pipe.Write([]byte("\n"))
		go func() { _ = watchdog.Wait() }()
	}
}

// IsWritable reports whether this process may create files in dir.
func IsWritable(dir string) bool { return unix.Access(dir, unix.W_OK) == nil }

// IsPrivateDir reports whether dir is a directory that only this user can access.
func IsPrivateDir(dir string) bool {
	info, err := os.Lstat(dir)
	if err != nil || !info.IsDir() || info.Mode().Perm() != 0o700 {
		return false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Getuid()
}
