package pushargs

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// commandLineBuffer receives ProcessCommandLineInformation: a string header that points to the characters after it.
type commandLineBuffer struct {
	header windows.NTUnicodeString
	_      [1 << 15]uint16 // the maximum length of a command line
}

// readProcess reads a process through NtQueryInformationProcess.
func readProcess(processID int) (process, error) {
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(processID))
	if err != nil {
		return process{}, err
	}
	defer func() { _ = windows.CloseHandle(handle) }()
	var info windows.PROCESS_BASIC_INFORMATION
	err = windows.NtQueryInformationProcess(handle, windows.ProcessBasicInformation, unsafe.Pointer(&info), uint32(unsafe.Sizeof(info)), nil)
	if err != nil {
		return process{}, err
	}
	buffer := new(commandLineBuffer)
	bufferSize := uint32(unsafe.Sizeof(*buffer))
	err = windows.NtQueryInformationProcess(handle, windows.ProcessCommandLineInformation, unsafe.Pointer(buffer), bufferSize, nil)
	if err != nil {
		return process{}, err
	}
	arguments, err := windows.DecomposeCommandLine(buffer.header.String())
	if err != nil {
		return process{}, err
	}
	return process{parentID: int(info.InheritedFromUniqueProcessId), arguments: arguments}, nil
}
