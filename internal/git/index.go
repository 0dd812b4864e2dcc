package git

import (
	"bufio"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"strconv"
	"strings"
)

// This file reads and writes a snapshot's index, in version 2 of gitformat-index(5). Updating one
// entry of a large index through git is too slow for a hook. Only git writes the user's index.

const (
	indexSignature       = "DIRC\x00\x00\x00\x02"
	flagsBytes           = 2
	nanosecondsPerSecond = 1e9
)

// The indexes of the 32-bit fields at the start of an entry. Each time has two: seconds and nanoseconds.
const (
	changeTimeField = 0
	modTimeField    = 2
	deviceField     = 4
	inodeField      = 5
	modeField       = 6
	uidField        = 7
	gidField        = 8
	sizeField       = 9
	statBytes       = 4 * (sizeField + 1)
)

var errCorruptIndex = errors.New("the index is corrupt")

// FileStat is the stat data that detects a file's modification. The zero value matches no file.
type FileStat struct {
	ChangeTime, ModTime         int64 // in nanoseconds
	Mode, Inode, UID, GID, Size uint32
}

// IndexEntry is a file of a checkout, with its stat data at the time it was written.
type IndexEntry struct {
	Path   string
	header string // the encoded stat data, mode and object id
}

// NewIndexEntry returns the index entry for entry, without stat data.
func NewIndexEntry(entry Entry) IndexEntry {
	header := make([]byte, statBytes)
	mode, _ := strconv.ParseUint(string(entry.Mode.normalize()), 8, 32) // a normalized mode is valid octal
	binary.BigEndian.PutUint32(header[4*modeField:], uint32(mode))
	header, _ = hex.AppendDecode(header, []byte(entry.ID)) // an ID is valid hexadecimal
	return IndexEntry{Path: entry.Path, header: string(header)}
}

// Entry returns the tree entry for e.
func (e IndexEntry) Entry() Entry {
	mode := Mode(strconv.FormatUint(uint64(e.readField(modeField)), 8))
	return Entry{Path: e.Path, Mode: mode, ID: ID(hex.EncodeToString([]byte(e.header[statBytes:])))}
}

// IsSubmodule reports whether e is a submodule, without allocating.
func (e IndexEntry) IsSubmodule() bool { return e.readField(modeField) == 0o160000 }

// IsSymlink reports whether e is a symbolic link, without allocating.
func (e IndexEntry) IsSymlink() bool { return e.readField(modeField) == 0o120000 }

func (e IndexEntry) readField(index int) uint32 {
	return binary.BigEndian.Uint32([]byte(e.header[4*index : 4*index+4]))
}

func (e IndexEntry) readTime(index int) int64 {
	return int64(e.readField(index))*nanosecondsPerSecond + int64(e.readField(index+1))
}

// Stat returns the value last passed to SetStat.
func (e IndexEntry) Stat() FileStat {
	return FileStat{
		ChangeTime: e.readTime(changeTimeField), ModTime: e.readTime(modTimeField), Mode: e.readField(deviceField),
		Inode: e.readField(inodeField), UID: e.readField(uidField), GID: e.readField(gidField), Size: e.readField(sizeField),
	}
}

// SetStat records stat. It stores stat.Mode in the device field, which git does not compare.
func (e *IndexEntry) SetStat(stat FileStat) {
	fields := [...]uint32{
		uint32(stat.ChangeTime / nanosecondsPerSecond), uint32(stat.ChangeTime % nanosecondsPerSecond),
		uint32(stat.ModTime / nanosecondsPerSecond), uint32(stat.ModTime % nanosecondsPerSecond),
		stat.Mode, stat.Inode, e.readField(modeField), stat.UID, stat.GID, stat.Size,
	}
	header := make([]byte, 0, len(e.header))
	for _, field := range fields {
		header = binary.BigEndian.AppendUint32(header, field)
	}
	e.header = string(append(header, e.header[statBytes:]...))
}

func (r *Repo) newHash() hash.Hash {
	if r.isSHA256 {
		return sha256.New()
	}
	return sha1.New()
}

// countPadding returns the number of NUL bytes, from 1 to 8, that align the end of e to 8 bytes.
func (e IndexEntry) countPadding() int { return 8 - (len(e.header)+flagsBytes+len(e.Path))%8 }

// ParseIndex parses the output of WriteIndex. The entries share data's memory.
func (r *Repo) ParseIndex(data string) ([]IndexEntry, error) {
	headerBytes := statBytes + r.newHash().Size()
	data, ok := strings.CutPrefix(data, indexSignature)
	if !ok || len(data) < 4 {
		return nil, errCorruptIndex
	}
	entryCount := int(binary.BigEndian.Uint32([]byte(data[:4])))
	data = data[4:]
	if entryCount > len(data)/headerBytes {
		return nil, errCorruptIndex
	}
	entries := make([]IndexEntry, entryCount, entryCount+entryCount/64+8) // the spare capacity is for added files
	for i := range entries {
		if len(data) < headerBytes+flagsBytes {
			return nil, errCorruptIndex
		}
		entry := IndexEntry{header: data[:headerBytes]}
		entry.Path, _, _ = strings.Cut(data[headerBytes+flagsBytes:], "\x00")
		entryBytes := headerBytes + flagsBytes + len(entry.Path) + entry.countPadding()
		if entryBytes > len(data) {
			return nil, errCorruptIndex
		}
		entries[i] = entry
		data = data[entryBytes:]
	}
	return entries, nil
}

// WriteIndex writes entries, which must be sorted by path, to output as an index file.
func (r *Repo) WriteIndex(output io.Writer, entries []IndexEntry) error {
	const maxNameLength = 0xfff
	const padding = "\x00\x00\x00\x00\x00\x00\x00\x00"
	checksum := r.newHash()
	writer := bufio.NewWriterSize(io.MultiWriter(output, checksum), 64<<10) // Flush returns any write error
	_, _ = writer.Write(binary.BigEndian.AppendUint32([]byte(indexSignature), uint32(len(entries))))
	for _, entry := range entries {
		encoded := append(writer.AvailableBuffer(), entry.header...)
		encoded = binary.BigEndian.AppendUint16(encoded, uint16(min(len(entry.Path), maxNameLength)))
		encoded = append(encoded, entry.Path...)
		_, _ = writer.Write(append(encoded, padding[:entry.countPadding()]...))
	}
	if err := writer.Flush(); err != nil {
		return err
	}
	_, err := output.Write(checksum.Sum(nil))
	return err
}
