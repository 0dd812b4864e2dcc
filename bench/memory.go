package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// measurePeakMemory runs cmd and returns the peak RSS of any sentinel process in its process tree. The rusage
// at exit would include git and the linter, so /proc is polled instead.
func measurePeakMemory(cmd *exec.Cmd) (peakBytes int64) {
	must(cmd.Start())
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	for len(done) == 0 {
		peakBytes = max(peakBytes, readPeakRSS(strconv.Itoa(cmd.Process.Pid)))
	}
	if err := <-done; err != nil {
		must(fmt.Errorf("%s: %w", cmd, err))
	}
	return peakBytes
}

// readPeakRSS returns the largest VmHWM of a sentinel process at or below pid. It ignores read errors, because
// a process may exit at any time.
func readPeakRSS(pid string) (peakBytes int64) {
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	if strings.HasPrefix(string(status), "Name:\tsentinel") {
		_, rest, _ := strings.Cut(string(status), "VmHWM:")
		_, _ = fmt.Sscan(rest, &peakBytes)
		return peakBytes << 10
	}
	childrenFiles, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, childrenFile := range childrenFiles {
		children, _ := os.ReadFile(childrenFile)
		for child := range strings.FieldsSeq(string(children)) {
			peakBytes = max(peakBytes, readPeakRSS(child))
		}
	}
	return peakBytes
}
