package snapshot

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// directory is a directory's path.
type directory string

func openDirectory(path string) directory { return directory(path) }

func (directory) close() {}

// stat returns the stat data of name without following a link, or the zero value if name does not exist.
func (d directory) stat(name string) git.FileStat {
	info, err := os.Lstat(filepath.Join(string(d), name))
	if err != nil {
		return git.FileStat{}
	}
	return git.FileStat{ModTime: info.ModTime().UnixNano(), Mode: uint32(info.Mode()), Size: uint32(info.Size())}
}

func (d directory) setModTime(name string, nanoseconds int64) error {
	if fs.FileMode(d.stat(name).Mode)&fs.ModeSymlink != 0 { // Chtimes would follow the link
		return nil
	}
	return os.Chtimes(filepath.Join(string(d), name), time.Time{}, time.Unix(0, nanoseconds))
}
