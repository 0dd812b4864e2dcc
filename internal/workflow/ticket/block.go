// Package ticket parses Markdown tickets, and maintains a generated block in them without modifying the other text.
package ticket

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	beginMarker = "<!-- sentinel:begin (this part is rewritten) -->"
	endMarker   = "<!-- sentinel:end -->"
)

// cutBlock returns the text before and after the generated block. It uses the last matched pair of markers outside a code
// fence, so an unmatched or quoted marker never causes the user's text to be replaced.
func cutBlock(content string) (before, after string, found bool) {
	fences := regexp.MustCompile("(?m)^ {0,3}(?:```|~~~)").FindAllStringIndex(content, -1)
	remaining := content
	for {
		end := strings.LastIndex(remaining, "\n"+endMarker)
		start := strings.LastIndex(remaining[:max(end, 0)], beginMarker)
		if start < 0 || strings.Contains(remaining[start:end], endMarker) {
			return content, "", false
		}
		precedingFences, _ := slices.BinarySearchFunc(fences, start, func(fence []int, offset int) int { return fence[0] - offset })
		if precedingFences%2 == 0 || precedingFences == len(fences) {
			return content[:start], content[end+1+len(endMarker):], true
		}
		remaining = remaining[:start]
	}
}

// RemoveBlock returns content without the generated block, with LF line endings.
func RemoveBlock(content string) string {
	before, after, _ := cutBlock(strings.ReplaceAll(content, "\r\n", "\n"))
	return strings.TrimSpace(strings.TrimSpace(before) + "\n\n" + strings.TrimSpace(after))
}

// ReplaceBlock replaces the generated block in content, or appends it. It preserves CRLF line endings.
func ReplaceBlock(content, block string) string {
	before, after, found := cutBlock(content)
	lineEnding := "\n"
	if strings.Contains(content, "\r\n") {
		lineEnding = "\r\n"
	}
	if !found {
		before += lineEnding
		after = lineEnding
		if !strings.HasSuffix(content, "\n") {
			before += lineEnding
		}
	}
	return before + strings.ReplaceAll(beginMarker+"\n"+block+"\n"+endMarker, "\n", lineEnding) + after
}

// UpdateFile applies ReplaceBlock to the file at path, which must be a writable UTF-8 file of at most maxBytes.
func UpdateFile(path string, maxBytes int64, block string) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || info.Mode().Perm()&0o200 == 0 || info.Size() > maxBytes {
		return fmt.Errorf("%s is not a writable file of up to %d KiB", filepath.Base(path), maxBytes>>10)
	}
	oldContent, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if bytes.IndexByte(oldContent, 0) >= 0 {
		return fmt.Errorf("%s is not encoded as UTF-8", filepath.Base(path))
	}
	newContent := ReplaceBlock(string(oldContent), block)
	if newContent == string(oldContent) {
		return nil
	}
	return replaceIfUnchanged(path, oldContent, newContent, info.Mode().Perm())
}

// replaceIfUnchanged atomically replaces the file at path, unless its content no longer equals oldContent.
func replaceIfUnchanged(path string, oldContent []byte, newContent string, mode os.FileMode) error {
	tempPath := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".sentinel")
	_ = os.Remove(tempPath) // a killed process may have left it
	file, err := os.OpenFile(tempPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, writeErr := file.WriteString(newContent)
	if err := errors.Join(writeErr, file.Chmod(mode), file.Sync(), file.Close()); err != nil {
		_ = os.Remove(tempPath)
		return err
	}
	if currentContent, _ := os.ReadFile(path); !bytes.Equal(currentContent, oldContent) {
		return os.Remove(tempPath)
	}
	return os.Rename(tempPath, path)
}
