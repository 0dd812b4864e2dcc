package secrets

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"slices"
	"sort"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/text"
)

const (
	// sniffBytes is the length of the prefix in which git searches for a NUL byte to classify a file as binary.
	sniffBytes = 8000
	// largeDiffBytes is the diff size above which checking the path allowlist is cheaper than scanning.
	largeDiffBytes = 32 << 10
	// minKeyLineBytes is the minimum length of a full line in the body of a PEM key.
	minKeyLineBytes = 64
	// maxBinaryFileBytes is the size of the largest binary file that is scanned.
	maxBinaryFileBytes = 8 << 20
	gzipMagic          = "\x1f\x8b"
)

// scanFile returns the secrets in the lines that file adds.
func (s *textScanner) scanFile(ctx context.Context, repo *git.Repo, commit git.ID, file git.FileDiff) ([]secretHit, error) {
	if file.ID == "" || file.ID == file.OldID || file.Mode == git.ModeSubmodule {
		return nil, nil
	}
	origin := textOrigin{commit: commit, path: file.Path}
	var hits []secretHit
	for _, ruleID := range s.matchPathRules(file, origin) {
		hits = append(hits, secretHit{textOrigin: origin, rule: ruleID, suppressionIDs: []string{ruleID}})
	}
	switch {
	case (file.Binary || countAddedBytes(file) >= largeDiffBytes) && s.allowsPath(file.Path):
		return nil, nil
	case file.Binary:
		additionalHits, err := s.scanBinaryFile(ctx, repo, file, origin)
		if err != nil {
			return nil, err
		}
		return append(hits, additionalHits...), nil
	}
	hits = append(hits, s.scanHunks(file, origin)...)
	var additionalHits []secretHit
	var err error
	switch {
	case file.OldID == "":
	case slices.ContainsFunc(file.Hunks, startsLikeKeyBody):
		additionalHits, err = s.findReplacedKeys(repo, file, origin)
	case isYAMLFile(file.Path) && slices.ContainsFunc(file.Hunks, func(hunk git.Hunk) bool { return hasSecretYAMLValue(hunk.Text) }):
		additionalHits, err = s.findEditedKubernetesSecrets(repo, file, origin, hits)
	}
	if err != nil {
		return nil, err
	}
	return append(hits, additionalHits...), nil
}

func (s *textScanner) scanHunks(file git.FileDiff, origin textOrigin) (hits []secretHit) {
	for _, hunk := range file.Hunks {
		hits = append(hits, s.scanText(hunk.Text, hunk.Line, origin)...)
	}
	return hits
}

func countAddedBytes(file git.FileDiff) (byteCount int) {
	for _, hunk := range file.Hunks {
		byteCount += len(hunk.Text)
	}
	return byteCount
}

// scanBinaryFile scans a file that contains a NUL byte. UTF-16, and text whose first NUL is beyond sniffBytes,
// are scanned in full. In other files the generic rules are ignored, because they match random bytes.
func (s *textScanner) scanBinaryFile(ctx context.Context, repo *git.Repo, file git.FileDiff, origin textOrigin) ([]secretHit, error) {
	prefix, err := readFilePrefix(ctx, repo, file)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(prefix, gzipMagic) || strings.Contains(prefix, "\x00") && !isUTF16(prefix) {
		return s.scanBinaryData(ctx, repo, file, origin, strings.HasPrefix(prefix, gzipMagic))
	}
	content, err := readText(repo, file.ID)
	if err != nil {
		return nil, err
	}
	return s.scanText(content, 1, origin), nil
}

// scanBinaryData scans the added bytes of file, or all of them if it is compressed or the diff omits its hunks.
func (s *textScanner) scanBinaryData(
	ctx context.Context, repo *git.Repo, file git.FileDiff, origin textOrigin, isCompressed bool,
) ([]secretHit, error) {
	if file.Hunks == nil || isCompressed {
		data, err := repo.ReadBlobPrefix(ctx, file.ID, maxBinaryFileBytes+1)
		if err != nil {
			return nil, err
		}
		if len(data) <= maxBinaryFileBytes {
			data = decompress(data)
		}
		if len(data) > maxBinaryFileBytes {
			return []secretHit{{textOrigin: origin, rule: "file-too-large", isUnscanned: true}}, nil
		}
		file.Hunks = []git.Hunk{{Line: 1, Text: string(data)}}
	}
	return slices.DeleteFunc(s.scanHunks(file, origin), func(hit secretHit) bool { return isGenericRule(hit.rule) && hit.rule != urlRuleID }), nil
}

// findEditedKubernetesSecrets finds the values that file adds to a Secret whose kind is outside the hunks. It omits
// those in hunkHits.
func (s *textScanner) findEditedKubernetesSecrets(
	repo *git.Repo, file git.FileDiff, origin textOrigin, hunkHits []secretHit,
) ([]secretHit, error) {
	content, err := readText(repo, file.ID)
	if err != nil || !strings.Contains(content, "Secret") {
		return nil, err
	}
	return slices.DeleteFunc(s.scanText(content, 1, origin), func(hit secretHit) bool {
		return hit.rule != kubernetesRuleID ||
			slices.ContainsFunc(hunkHits, func(other secretHit) bool { return other.rawValue == hit.rawValue }) ||
			!slices.ContainsFunc(file.Hunks, func(hunk git.Hunk) bool { return strings.Contains(hunk.Text, hit.rawValue) })
	}), nil
}

func readFilePrefix(ctx context.Context, repo *git.Repo, file git.FileDiff) (string, error) {
	if file.OldID == "" && len(file.Hunks) == 1 {
		return file.Hunks[0].Text[:min(sniffBytes, len(file.Hunks[0].Text))], nil
	}
	prefix, err := repo.ReadBlobPrefix(ctx, file.ID, sniffBytes)
	if err != nil {
		return "", err
	}
	return string(prefix), nil
}

func isUTF16(prefix string) bool {
	return strings.HasPrefix(prefix, "\xff\xfe") || strings.HasPrefix(prefix, "\xfe\xff")
}

func readText(repo *git.Repo, blob git.ID) (string, error) {
	object, err := repo.Read(string(blob))
	if err != nil {
		return "", err
	}
	return text.Decode(decompress(object.Data))
}

// decompress returns up to maxBinaryFileBytes+1 bytes of the content of a gzip stream, or data if it is not one.
func decompress(data []byte) []byte {
	if !bytes.HasPrefix(data, []byte(gzipMagic)) {
		return data
	}
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return data
	}
	content, _ := io.ReadAll(io.LimitReader(reader, maxBinaryFileBytes+1)) // a damaged stream is scanned up to the damage
	return content
}

func startsLikeKeyBody(hunk git.Hunk) bool {
	line, _, _ := strings.Cut(hunk.Text, "\n")
	line = strings.TrimSpace(line)
	return len(line) >= minKeyLineBytes && findRunEnd(line, 0, base64Byte) == len(line)
}

// findReplacedKeys finds a key whose body was replaced between unchanged BEGIN and END lines, so that no hunk
// contains the complete key.
func (s *textScanner) findReplacedKeys(repo *git.Repo, file git.FileDiff, origin textOrigin) ([]secretHit, error) {
	content, err := readText(repo, file.ID)
	if err != nil || !strings.Contains(content, "-----BEGIN") {
		return nil, err
	}
	return slices.DeleteFunc(s.scanText(content, 1, origin), func(hit secretHit) bool {
		// Retain the hit if the first hunk after its first line starts inside the key.
		i := sort.Search(len(file.Hunks), func(i int) bool { return file.Hunks[i].Line > hit.line })
		return i == len(file.Hunks) || file.Hunks[i].Line >= hit.line+hit.lineCount || !startsLikeKeyBody(file.Hunks[i])
	}), nil
}
