package snapshot

import (
	"errors"
	"io"
	"os"
	"time"
)

// copyRegularFile creates destination with the content, permissions and mtime of source, and returns its size.
// It skips a source that is inaccessible or not a regular file. The data blocks are shared where the file
// system supports reflinks: through cloneFile on macOS, and through io.Copy's copy_file_range on Linux.
func copyRegularFile(source, destination string) (int64, error) {
	info, err := os.Stat(source)
	if isInaccessible(err) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	if !info.Mode().IsRegular() {
		return 0, nil
	}
	if cloneFile(source, destination) {
		return info.Size(), nil
	}
	reader, err := os.Open(source)
	if isInaccessible(err) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	defer func() { _ = reader.Close() }()
	writer, err := os.OpenFile(destination, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return 0, err
	}
	_, err = io.Copy(writer, reader)
	// Go's test cache identifies a file by its mtime.
	return info.Size(), errors.Join(err, writer.Close(), os.Chtimes(destination, time.Time{}, info.ModTime()))
}
