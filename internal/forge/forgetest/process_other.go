//go:build !linux

package forgetest

import "syscall"

func newServerProcessAttributes() *syscall.SysProcAttr { return nil }

func chownToServerUser(string) error { return nil }
