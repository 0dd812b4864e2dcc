//go:build unix

package snapshot

import (
	"golang.org/x/sys/unix"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// directory is a directory's file descriptor. A stat call relative to it costs half as much as one with a full path.
type directory int

// openDirectory opens path. If that is not a directory, every stat call on the result returns the zero value.
func openDirectory(path string) directory {
	fd, _ := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	return directory(fd)
}

func (d directory) close() { _ = unix.Close(int(d)) }

// stat returns the stat data of name without following a link, or the zero value if name does not exist.
func (d directory) stat(name string) git.FileStat {
	var stat unix.Stat_t
	if unix.Fstatat(int(d), name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return git.FileStat{}
	}
	return git.FileStat{
		ChangeTime: stat.Ctim.Nano(), ModTime: stat.Mtim.Nano(),
		Mode:  uint32(stat.Mode), //nolint:unconvert // the field's type depends on the operating system
		Inode: uint32(stat.Ino), UID: stat.Uid, GID: stat.Gid, Size: uint32(stat.Size),
	}
}

func (d directory) setModTime(name string, nanoseconds int64) error {
	timestamp := unix.NsecToTimespec(nanoseconds)
	return unix.UtimesNanoAt(int(d), name, []unix.Timespec{timestamp, timestamp}, unix.AT_SYMLINK_NOFOLLOW)
}
