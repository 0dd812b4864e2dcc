//go:build !darwin && !windows

package pushargs

import (
	"fmt"
	"os"
	"strings"
)

// readProcess reads a process from /proc.
func readProcess(processID int) (process, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", processID))
	if err != nil {
		return process{}, err
	}
	// The format is "pid (name) state ppid ...", and the name can contain spaces and parentheses.
	fieldsAfterName := string(stat[strings.LastIndexByte(string(stat), ')')+1:])
	var state string
	var parentID int
	if _, err := fmt.Sscan(fieldsAfterName, &state, &parentID); err != nil {
		return process{}, err
	}
	commandLine, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", processID))
	if err != nil {
		return process{}, err
	}
	arguments := strings.Split(strings.TrimSuffix(string(commandLine), "\x00"), "\x00")
	return process{parentID: parentID, arguments: arguments}, nil
}
