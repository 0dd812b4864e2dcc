package git

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/sentinel-gate/sentinel/internal/problem"
)

// patchParser parses the output of newPatchSpec: for each commit an optional id, the raw entries, then
// the patches. The available patch libraries neither stream nor parse the combined diff format of merges.
type patchParser struct {
	input       *bufio.Reader
	yield       func(ID, FileDiff) error
	getBlobSize func(blob ID) int
	filter      LineFilter

	commit         ID
	entries        []FileDiff
	pendingIndexes map[string]int // by path, the indexes of the entries that have not been yielded
	longLine       []byte         // buffer for a line that exceeds input's buffer
}

const largeHunkBytes = 128 << 10

func parsePatches(input *bufio.Reader, getBlobSize func(ID) int, filter LineFilter, yield func(ID, FileDiff) error) error {
	p := patchParser{input: input, getBlobSize: getBlobSize, filter: filter, yield: yield, pendingIndexes: map[string]int{}}
	for {
		prefix, err := input.Peek(4)
		switch {
		case len(prefix) == 0 && errors.Is(err, io.EOF), string(prefix) == endOfResponse:
			return p.finishCommit()
		case len(prefix) == 0: // err is set
		case prefix[0] == 0:
			_, err = input.Discard(1)
		case prefix[0] == ':':
			err = p.parseRawEntry()
		case len(bytes.Trim(prefix, "0123456789abcdef")) == 0: // no header line starts with four hexadecimal digits
			err = p.startCommit()
		case string(prefix) == "--- ":
			err = p.parseFilePatch()
		default:
			_, err = p.readLine() // extended header lines repeat the raw entry
		}
		if errors.Is(err, io.EOF) {
			return fmt.Errorf("reading a diff: %w", io.ErrUnexpectedEOF)
		}
		if err != nil {
			return err
		}
	}
}

// readField reads a NUL-terminated field.
func (p *patchParser) readField() (string, error) {
	field, err := p.input.ReadString(0)
	if err != nil {
		return "", err
	}
	return field[:len(field)-1], nil
}

// readLine returns the next line, including its newline. The slice is valid until the next read.
func (p *patchParser) readLine() ([]byte, error) {
	line, err := p.input.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		return line, err
	}
	p.longLine = append(p.longLine[:0], line...)
	for errors.Is(err, bufio.ErrBufferFull) {
		line, err = p.input.ReadSlice('\n')
		p.longLine = append(p.longLine, line...)
	}
	return p.longLine, err
}

func (p *patchParser) startCommit() error {
	if err := p.finishCommit(); err != nil {
		return err
	}
	id, err := p.readField()
	if err != nil {
		return err
	}
	p.commit = ID(id)
	return nil
}

// finishCommit yields the entries that had no patch, such as pure renames.
func (p *patchParser) finishCommit() error {
	for _, entry := range p.entries {
		if _, isPending := p.pendingIndexes[entry.Path]; isPending {
			if err := p.yield(p.commit, entry); err != nil {
				return err
			}
		}
	}
	p.entries = p.entries[:0]
	clear(p.pendingIndexes)
	return nil
}

// parseRawEntry parses ":MODE MODE ID ID STATUS" and the paths after it.
// Each additional parent adds one colon, one mode and one id.
func (p *patchParser) parseRawEntry() error {
	header, err := p.readField()
	if err != nil {
		return err
	}
	body := strings.TrimLeft(header, ":")
	parentCount := len(header) - len(body)
	fields := strings.Fields(body)
	if len(fields) != 2*parentCount+3 {
		return fmt.Errorf("unexpected diff entry %q", header)
	}
	file := FileDiff{Status: Status(fields[2*parentCount+2][0]), OldMode: Mode(fields[0]), Mode: Mode(fields[parentCount])}
	file.OldID, _ = ParseID(fields[parentCount+1])
	file.ID, _ = ParseID(fields[2*parentCount+1])
	file.OldPath, err = p.readField()
	if err != nil {
		return err
	}
	file.Path = file.OldPath
	switch {
	case file.Status == 'U':
		return problem.Blockedf("%s has an unresolved conflict", file.Path).WithNextStep("git status")
	case parentCount > 1 && file.ID != "":
		file.Status = Modified
	case file.Status == Renamed:
		file.Path, err = p.readField()
		if err != nil {
			return err
		}
	}
	p.pendingIndexes[file.Path] = len(p.entries)
	p.entries = append(p.entries, file)
	return nil
}

// parseHeaderPath parses a "--- a/PATH" or "+++ b/PATH" line. It returns "" for /dev/null.
func (p *patchParser) parseHeaderPath() (string, error) {
	line, err := p.readLine()
	if err != nil || len(line) < len("--- a/x\n") {
		return "", errors.Join(err, io.EOF)
	}
	name := strings.TrimSuffix(string(line[4:len(line)-1]), "\t")
	if strings.HasPrefix(name, `"`) {
		name, err = strconv.Unquote(name)
		if err != nil {
			return "", fmt.Errorf("unexpected diff header %q", line)
		}
	}
	if name == "/dev/null" || len(name) < 2 {
		return "", nil
	}
	return name[2:], nil
}

func (p *patchParser) parseFilePatch() error {
	oldPath, err := p.parseHeaderPath()
	if err != nil {
		return err
	}
	path, err := p.parseHeaderPath()
	if err != nil {
		return err
	}
	isRemoval := path == ""
	if isRemoval {
		path = oldPath
	}
	i, ok := p.pendingIndexes[path]
	if !ok {
		return fmt.Errorf("the diff has a patch for %q but no entry", path)
	}
	file := p.entries[i]
	if err := p.parseHunks(&file); err != nil {
		return err
	}
	if isRemoval && file.Status == TypeChanged { // a second patch adds the new content
		p.entries[i] = file
		return nil
	}
	delete(p.pendingIndexes, path)
	return p.yield(p.commit, file)
}

// hunkBuilder accumulates the hunks of one file.
type hunkBuilder struct {
	file           *FileDiff
	hunk           Hunk
	addedText      strings.Builder
	nextLineNumber int
	selectedBytes  int // of the added lines that passed the filter
}

// finishHunk appends the current hunk to the file unless it is empty, and starts the next one.
func (b *hunkBuilder) finishHunk() {
	b.hunk.Text = b.addedText.String()
	if b.hunk.Text != "" || b.hunk.OldCount > 0 {
		b.file.Hunks = append(b.file.Hunks, b.hunk)
	}
	b.hunk = Hunk{Line: b.nextLineNumber}
	b.addedText.Reset()
}

func (p *patchParser) parseHunks(file *FileDiff) error {
	builder := hunkBuilder{file: file}
	parentCount := 0 // each line starts with one sign for each parent
	for {
		prefix, _ := p.input.Peek(1) // parsePatches gets any error on its next read
		if len(prefix) == 0 || !strings.Contains("@+- \\", string(prefix)) {
			break
		}
		line, err := p.readLine()
		if err != nil {
			return err
		}
		if line[0] == '@' {
			builder.finishHunk()
			builder.hunk, parentCount, err = parseHunkHeader(line)
			if err != nil {
				return err
			}
			builder.nextLineNumber = builder.hunk.Line
		} else if line[0] != '\\' && len(line) > parentCount { // skips "\ No newline at end of file"
			p.addLine(&builder, line[:parentCount], line[parentCount:])
		}
	}
	builder.finishHunk()
	if file.Binary && builder.selectedBytes > MaxBinaryBytes {
		file.Hunks = nil
	}
	return nil
}

// addLine records one line of a hunk, given its signs and its content.
func (p *patchParser) addLine(builder *hunkBuilder, signs, content []byte) {
	file := builder.file
	file.Bytes += len(signs) + len(content)
	file.Binary = file.Binary || bytes.IndexByte(content, 0) >= 0
	if bytes.IndexByte(signs, '-') >= 0 {
		file.Removed++
		file.LineHash -= xxhash.Sum64(content)
		return
	}
	builder.nextLineNumber++
	if bytes.IndexByte(signs, ' ') >= 0 { // one of a merge's parents has this line
		builder.finishHunk()
		return
	}
	file.Added++
	file.LineHash += xxhash.Sum64(content)
	if p.filter != nil && !p.filter(content) {
		builder.finishHunk()
		return
	}
	builder.selectedBytes += len(content)
	if file.Binary && builder.selectedBytes > MaxBinaryBytes {
		return
	}
	text := &builder.addedText
	// For a large new file, incremental growth would triple the peak memory.
	if file.Status == Added && text.Len() > largeHunkBytes && text.Cap() < text.Len()+len(content) {
		text.Grow(max(p.getBlobSize(file.ID)+1-text.Len(), 0))
	}
	text.Write(content)
}

// parseHunkHeader parses "@@ -OLD,COUNT +NEW,COUNT @@". Each additional parent adds one @ and one old range.
func parseHunkHeader(line []byte) (hunk Hunk, parentCount int, err error) {
	parentCount = len(line) - len(bytes.TrimLeft(line, "@")) - 1
	fields := bytes.SplitN(line, []byte(" "), parentCount+3)
	if parentCount < 1 || len(fields) < parentCount+3 {
		return Hunk{}, 0, fmt.Errorf("unexpected hunk header %q", line)
	}
	hunk.Line, _, err = parseLineRange(fields[parentCount+1])
	if err != nil {
		return Hunk{}, 0, err
	}
	if parentCount == 1 { // in a combined diff, git can print a negative count for an old range
		hunk.OldLine, hunk.OldCount, err = parseLineRange(fields[1])
		if err != nil {
			return Hunk{}, 0, err
		}
	}
	return hunk, parentCount, nil
}

// parseLineRange parses "-START,COUNT" or "+START,COUNT". A missing count is 1.
func parseLineRange(field []byte) (start, count int, err error) {
	startText, countText, hasCount := strings.Cut(strings.TrimLeft(string(field), "+-"), ",")
	start, err = strconv.Atoi(startText)
	if err != nil {
		return 0, 0, err
	}
	if !hasCount {
		return start, 1, nil
	}
	count, _ = strconv.Atoi(countText)
	return start, count, nil
}
