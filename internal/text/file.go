package text

import (
	"errors"
	"fmt"
	"io"
	"os"
)

// ErrTooLarge is returned for a file that exceeds the size limit.
var ErrTooLarge = errors.New("larger than the limit")

// ReadFile reads the file name, or returns ErrTooLarge if it exceeds maxBytes. The limit also applies to a pipe or a device.
func ReadFile(name string, maxBytes int) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err != nil || info.Size() <= int64(maxBytes) {
		data, err := io.ReadAll(io.LimitReader(file, int64(maxBytes)+1))
		if err != nil {
			return nil, err
		}
		if len(data) <= maxBytes {
			return data, nil
		}
	}
	return nil, fmt.Errorf("%s is %w of %s", name, ErrTooLarge, formatByteSize(maxBytes))
}

func formatByteSize(byteCount int) string {
	if byteCount < 1<<20 {
		return fmt.Sprintf("%d KiB", byteCount>>10)
	}
	return fmt.Sprintf("%d MiB", byteCount>>20)
}
