package secrets

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
)

const ignoreFile, betterleaksIgnoreFile = ".gitleaksignore", ".betterleaksignore"

// ignoreList holds the fingerprints of the ignore files: FILE:RULE:LINE, COMMIT:FILE:RULE:LINE, or the SHA-256
// digest of a value.
type ignoreList struct {
	fingerprints map[string]bool
	// commitEntries maps FILE:RULE to the commit and line of each fingerprint that has a commit.
	commitEntries map[string][]ignoredLine
	notices       []checks.Finding // one for each line that is not a valid fingerprint
}

type ignoredLine struct {
	commit git.ID
	line   int
}

func readIgnoreFiles(files git.Files) (sources []configSource, err error) {
	for _, name := range []string{ignoreFile, betterleaksIgnoreFile} {
		source, err := readConfigSource(files, name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		sources = append(sources, source)
	}
	return sources, nil
}

func parseIgnoreList(sources ...configSource) ignoreList {
	list := ignoreList{fingerprints: map[string]bool{}, commitEntries: map[string][]ignoredLine{}}
	for _, source := range sources {
		list.addEntries(source)
	}
	return list
}

func (l *ignoreList) addEntries(source configSource) {
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n", `\`, "/").Replace(source.text), "\n") {
		entry := strings.TrimSpace(line)
		if entry == "" || entry[0] == '#' {
			continue
		}
		if len(entry) == 2*sha256.Size && findRunEnd(entry, 0, hexByte) == len(entry) {
			l.fingerprints[strings.ToLower(entry)] = true
			continue
		}
		parts := strings.Split(entry, ":")
		lineNumber, err := strconv.Atoi(parts[len(parts)-1])
		if len(parts) < 3 || err != nil {
			const message = "this line ignores nothing: it is not FILE:RULE:LINE or COMMIT:FILE:RULE:LINE"
			l.notices = append(l.notices, newConfigNotice(source.name, i+1, message))
			continue
		}
		l.fingerprints[entry] = true
		if commit, _ := git.ParseID(parts[0]); commit != "" {
			key := strings.Join(parts[1:len(parts)-1], ":")
			l.commitEntries[key] = append(l.commitEntries[key], ignoredLine{commit, lineNumber})
		}
	}
}

// formatFingerprint returns the gitleaks fingerprint of the hit, without the commit.
func (h secretHit) formatFingerprint() string { return fmt.Sprintf("%s:%s:%d", h.path, h.rule, h.line) }

// contains reports whether a fingerprint matches the value of hit, or its location under any id of its rule.
func (l ignoreList) contains(repo *git.Repo, hit secretHit) (bool, error) {
	if hit.rawValue != "" && l.fingerprints[fmt.Sprintf("%x", sha256.Sum256([]byte(hit.rawValue)))] {
		return true, nil
	}
	for _, id := range hit.suppressionIDs {
		hit.rule = id
		isIgnored, err := l.containsLocation(repo, hit)
		if err != nil || isIgnored {
			return isIgnored, err
		}
	}
	return false, nil
}

// containsLocation reports whether a fingerprint matches hit. A fingerprint of another commit matches if that commit
// has the same secret at that line, so that it also applies in a full scan and after a rebase.
func (l ignoreList) containsLocation(repo *git.Repo, hit secretHit) (bool, error) {
	if l.fingerprints[hit.formatFingerprint()] || l.fingerprints[string(hit.commit)+":"+hit.formatFingerprint()] {
		return true, nil
	}
	hit.inlineSuppression = inlineSuppression{}
	for _, ignored := range l.commitEntries[hit.path+":"+hit.rule] {
		blob, err := repo.Lookup(string(ignored.commit) + ":" + hit.path)
		if err != nil {
			return false, err
		}
		if blob == "" {
			continue
		}
		content, err := readText(repo, blob)
		if err != nil {
			return false, err
		}
		lines := strings.SplitAfter(content, "\n")
		firstLine := min(max(ignored.line-1, 0), len(lines))
		if hit.occursIn(strings.Join(lines[firstLine:min(firstLine+hit.lineCount, len(lines))], "")) {
			return true, nil
		}
	}
	return false, nil
}
