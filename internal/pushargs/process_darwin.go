package pushargs

import (
	"encoding/binary"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"
)

// readProcess reads a process through sysctl.
func readProcess(processID int) (process, error) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", processID)
	if err != nil {
		return process{}, err
	}
	data, err := unix.SysctlRaw("kern.procargs2", processID)
	if err != nil {
		return process{}, err
	}
	// data contains the argument count, the executable's path, NUL padding, the arguments and the environment.
	const countSize = 4
	if len(data) < countSize {
		return process{}, fmt.Errorf("kern.procargs2 returned %d bytes for process %d", len(data), processID)
	}
	argumentCount := int(binary.NativeEndian.Uint32(data))
	_, afterPath, _ := strings.Cut(string(data[countSize:]), "\x00")
	values := strings.Split(strings.TrimLeft(afterPath, "\x00"), "\x00")
	return process{parentID: int(info.Eproc.Ppid), arguments: values[:min(argumentCount, len(values))]}, nil
}
