// Package golang implements the toolchain interfaces for Go: golangci-lint and go test.
package golang
