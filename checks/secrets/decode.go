package secrets

import (
	"encoding/base64"
	"encoding/hex"
	"slices"
	"sort"
	"strconv"
	"strings"
)

const (
	// maxDecodeDepth is the number of nested encodings that are decoded.
	maxDecodeDepth = 5
	// decodeContextBytes is the amount of plain text retained on each side of a decoded segment.
	decodeContextBytes = 1 << 10
	// maxRegionBytes bounds the size of one decoded region of a large file.
	maxRegionBytes = 1 << 20
	// The minimum lengths of the runs that are decoded.
	minBase64Length, minHexLength = 16, 32
)

// decodedSegment is an encoded substring and its decoded value.
type decodedSegment struct {
	encodedSpan, decodedSpan span // offsets in the original text and in the region
	decoded                  string
}

// decodedRegion is an excerpt of a text with one layer of encoding removed.
type decodedRegion struct {
	text     string
	segments []decodedSegment
}

// forEachDecodedRegion calls yield for each region of text that contains base64, hex, percent or Unicode
// escapes.
func forEachDecodedRegion(text string, yield func(decodedRegion)) {
	var segments []decodedSegment
	flush := func() {
		if len(segments) > 0 {
			yield(buildRegion(text, segments))
			segments = nil
		}
	}
	for _, candidate := range findEncodedSpans(text) {
		segment, isDecoded := decodeSegment(text, candidate)
		if !isDecoded {
			continue
		}
		if len(segments) > 0 {
			gap := segment.encodedSpan.start - segments[len(segments)-1].encodedSpan.end
			regionSize := segment.encodedSpan.start - segments[0].encodedSpan.start
			if gap > decodeContextBytes || regionSize > maxRegionBytes {
				flush()
			}
		}
		segments = append(segments, segment)
	}
	flush()
}

// decodeSegment decodes candidate and trims the prefix and suffix that decoding left unchanged.
func decodeSegment(text string, candidate span) (_ decodedSegment, isDecoded bool) {
	encoded := candidate.substring(text)
	decoded := decodeEscapes(encoded)
	if decoded == encoded {
		decoded = decodeRuns(encoded)
	}
	if decoded == encoded {
		return decodedSegment{}, false
	}
	for len(decoded) > 1 && candidate.size() > 1 && decoded[0] == text[candidate.start] {
		decoded = decoded[1:]
		candidate.start = candidate.start + 1
	}
	for len(decoded) > 1 && candidate.size() > 1 && decoded[len(decoded)-1] == text[candidate.end-1] {
		decoded = decoded[:len(decoded)-1]
		candidate.end = candidate.end - 1
	}
	return decodedSegment{encodedSpan: candidate, decoded: decoded}, true
}

// decodeEscapes replaces the percent and Unicode escapes of printable ASCII characters in text.
func decodeEscapes(text string) string {
	var builder strings.Builder
	for len(text) > 0 {
		character := text[0]
		size := 1
		for _, escape := range []struct {
			prefix string
			size   int
		}{{"%", 3}, {`\\u00`, 7}, {`\u00`, 6}, {`\U00`, 6}, {"U+00", 6}} {
			if len(text) < escape.size || !strings.HasPrefix(text, escape.prefix) {
				continue
			}
			if code, err := strconv.ParseUint(text[len(escape.prefix):escape.size], 16, 7); err == nil && code >= '\t' {
				character = byte(code)
				size = escape.size
			}
		}
		if size > 1 && text[0] == 'U' && strings.HasPrefix(text[size:], " ") {
			size++
		}
		builder.WriteByte(character)
		text = text[size:]
	}
	return builder.String()
}

// decodeRuns replaces the hex and base64 runs in text that decode to printable text.
func decodeRuns(text string) string {
	var builder strings.Builder
	for len(text) > 0 {
		run := text[:max(findRunEnd(text, 0, base64Byte), 1)]
		text = text[len(run):]
		if len(run) < minBase64Length {
			builder.WriteString(run)
		} else if data, err := hex.DecodeString(run); err == nil && len(run) >= minHexLength && isPrintable(data) {
			builder.Write(data)
		} else if decoded, isText := decodeBase64Text(run); isText {
			builder.WriteString(decoded)
			text = strings.TrimLeft(text, "=")
		} else {
			builder.WriteString(run)
		}
	}
	return builder.String()
}

// isDecodedAt reports whether part touches a decoded segment. It is true for every part of the original text.
func (r decodedRegion) isDecodedAt(part span) bool {
	return r.segments == nil || len(r.findAdjacentSegments(part)) > 0
}

func buildRegion(text string, segments []decodedSegment) decodedRegion {
	var builder strings.Builder
	offset := max(segments[0].encodedSpan.start-decodeContextBytes, 0)
	for i, segment := range segments {
		builder.WriteString(text[offset:segment.encodedSpan.start])
		segments[i].decodedSpan = span{builder.Len(), builder.Len() + len(segment.decoded)}
		builder.WriteString(segment.decoded)
		offset = segment.encodedSpan.end
	}
	builder.WriteString(text[offset:min(offset+decodeContextBytes, len(text))])
	return decodedRegion{text: builder.String(), segments: segments}
}

// findAdjacentSegments returns the segments that overlap or border on part.
func (r decodedRegion) findAdjacentSegments(part span) []decodedSegment {
	first := sort.Search(len(r.segments), func(i int) bool { return r.segments[i].decodedSpan.end >= part.start })
	end := sort.Search(len(r.segments), func(i int) bool { return r.segments[i].decodedSpan.start > part.end })
	return r.segments[first:end]
}

// mapSpan maps part, a span of the region, to the corresponding span of the encoded text.
func (r decodedRegion) mapSpan(part span) span {
	return span{r.mapOffset(part.start).start, r.mapOffset(part.end - 1).end}
}

// mapOffset returns the span of the encoded text that produced the byte at offset.
func (r decodedRegion) mapOffset(offset int) span {
	i := sort.Search(len(r.segments), func(i int) bool { return r.segments[i].decodedSpan.start > offset })
	segment := r.segments[max(i-1, 0)]
	switch {
	case offset < segment.decodedSpan.start:
		offset += segment.encodedSpan.start - segment.decodedSpan.start
	case offset >= segment.decodedSpan.end:
		offset += segment.encodedSpan.end - segment.decodedSpan.end
	default:
		return segment.encodedSpan
	}
	return span{offset, offset + 1}
}

// Bit flags for the byte classes of the encodings.
const (
	base64Byte = 1 << iota
	hexByte
	escapeByte
	wordByte = base64Byte | escapeByte
)

var byteKinds = func() (kinds [256]uint8) {
	for kind, members := range map[uint8]string{
		base64Byte: "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/-_",
		hexByte:    "ABCDEFabcdef0123456789",
		escapeByte: `%\=`,
	} {
		for _, b := range []byte(members) {
			kinds[b] |= kind
		}
	}
	return kinds
}()

// findRunEnd returns the end of the run of bytes in the classes kinds that starts at offset.
func findRunEnd(text string, offset int, kinds uint8) int {
	for offset < len(text) && byteKinds[text[offset]]&kinds != 0 {
		offset++
	}
	return offset
}

// findRunStart returns the start of the run of bytes in the classes kinds that ends at offset.
func findRunStart(text string, offset int, kinds uint8) int {
	for offset > 0 && byteKinds[text[offset-1]]&kinds != 0 {
		offset--
	}
	return offset
}

// findEncodedSpans returns the words of text that may contain encoded data. It joins the
// percent escapes of a line, and the text between them, into one span.
func findEncodedSpans(text string) (spans []span) {
	percentOffsets := findEscapes(text, "%", 2)
	starts := slices.Concat(findEncodedRuns(text), percentOffsets,
		findEscapes(text, `\u`, 4), findEscapes(text, `\U`, 4), findEscapes(text, "U+", 4))
	slices.Sort(starts)
	previousEnd := 0
	for _, offset := range starts {
		if offset < previousEnd {
			continue
		}
		candidate := span{max(findRunStart(text, offset, wordByte), previousEnd), findRunEnd(text, offset, wordByte)}
		firstIndex, _ := slices.BinarySearch(percentOffsets, offset)
		if firstIndex < len(percentOffsets) && percentOffsets[firstIndex] < candidate.end {
			endIndex, _ := slices.BinarySearch(percentOffsets, extendToLines(text, candidate).end)
			candidate.end = findRunEnd(text, percentOffsets[endIndex-1], wordByte)
		}
		candidate.end = min(candidate.end+1, len(text)) // a U+0041 escape includes the following space
		spans = append(spans, candidate)
		previousEnd = candidate.end
	}
	return spans
}

// findEscapes returns the offsets at which prefix is followed by digitCount hex digits.
func findEscapes(text, prefix string, digitCount int) (starts []int) {
	for offset := 0; ; {
		i := strings.Index(text[offset:], prefix)
		if i < 0 {
			return starts
		}
		offset += i + len(prefix)
		if end := offset + digitCount; end <= len(text) && findRunEnd(text[:end], offset, hexByte) == end {
			starts = append(starts, offset-len(prefix))
			offset = findRunEnd(text, offset, wordByte)
		}
	}
}

// findEncodedRuns returns the start offsets of the base64 or hex runs whose prefix decodes to printable text.
func findEncodedRuns(text string) (starts []int) {
	for offset := 0; offset+minBase64Length <= len(text); {
		// Checking the window from its last byte skips most of a plain text.
		if start := offset + findRunStart(text[offset:], minBase64Length, base64Byte); start > offset {
			offset = start
			continue
		}
		end := findRunEnd(text, offset, base64Byte)
		if hasEncodedPrefix(text[offset:end]) {
			starts = append(starts, offset)
		}
		offset = end
	}
	return starts
}

func hasEncodedPrefix(run string) bool {
	var decoded [minHexLength / 2]byte
	if digits := findRunEnd(run, 0, hexByte); digits >= minHexLength {
		_, _ = hex.Decode(decoded[:], []byte(run[:minHexLength])) // cannot fail: the input is all hex digits
		return isPrintable(decoded[:]) || hasEncodedPrefix(run[digits:])
	}
	if len(run) < minBase64Length {
		return false
	}
	for _, alphabet := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		if n, err := alphabet.Decode(decoded[:], []byte(run[:minBase64Length])); err == nil {
			return isPrintable(decoded[:n])
		}
	}
	return false
}

func isPrintable(data []byte) bool {
	return !slices.ContainsFunc(data, func(b byte) bool { return b < '\t' || b > '~' })
}
