package format

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"

	"golang.org/x/tools/cover"

	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/toolchain/profile"
)

// MaxTestReportBytes is the size limit of a coverage report or a JUnit file.
const MaxTestReportBytes = 512 << 20

// ReadCoverageFile reads file and parses it with ParseCoverage.
func ReadCoverageFile(file string) (profile.Report, error) {
	data, err := text.ReadFile(file, MaxTestReportBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return profile.Report{}, errors.New("there is no such file")
	}
	if err != nil {
		return profile.Report{}, err
	}
	return ParseCoverage(data)
}

// ParseCoverage parses lcov, Cobertura, JaCoCo, Clover, SimpleCov or a Go profile. It detects the format from data.
func ParseCoverage(data []byte) (profile.Report, error) {
	content, err := text.Decode(data)
	if err != nil {
		return profile.Report{}, err
	}
	if strings.HasPrefix(strings.TrimSpace(content), "<") {
		return parseXMLCoverage(strings.TrimSpace(content))
	}
	if strings.HasPrefix(strings.TrimSpace(content), "{") {
		return parseSimpleCov(content)
	}
	lines := text.SplitLines(content)
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
		if strings.HasPrefix(lines[i], "#") {
			lines[i] = ""
		}
	}
	for _, line := range lines {
		switch key, _, _ := strings.Cut(line, ":"); key {
		case "mode":
			return parseGoProfile(lines)
		case "SF", "TN", "DA":
			return parseLcov(lines)
		}
	}
	if strings.Join(lines, "") == "" {
		return profile.Report{}, nil
	}
	return profile.Report{}, errors.New("it is not lcov, Cobertura, JaCoCo, Clover, SimpleCov or a Go profile")
}

// parseLineCoverage parses a line number and its hit count. The count is parsed as a float,
// because tools write values such as 1.5e+10 and values that overflow 64 bits.
func parseLineCoverage(number, hits string) (profile.Block, bool) {
	line, lineErr := strconv.Atoi(strings.TrimSpace(number))
	hitCount, hitsErr := strconv.ParseFloat(strings.TrimSpace(hits), 64)
	if lineErr != nil || hitsErr != nil || line < 0 {
		return profile.Block{}, false
	}
	return profile.Block{StartLine: line, EndLine: line, StatementCount: 1, Covered: hitCount > 0}, true
}

func parseLcov(lines []string) (profile.Report, error) {
	files := profile.Profile{}
	currentFile := ""
	for i, line := range lines {
		key, value, _ := strings.Cut(line, ":")
		switch strings.TrimSpace(key) {
		case "SF":
			currentFile = strings.TrimSpace(value)
		case "DA":
			number, remainder, _ := strings.Cut(value, ",")
			hits, _, _ := strings.Cut(remainder, ",")
			block, ok := parseLineCoverage(number, hits)
			if !ok || currentFile == "" {
				return profile.Report{}, fmt.Errorf("line %d, %q, is not DA:LINE,COUNT within a file's record", i+1, text.Truncate(line, 60))
			}
			files[currentFile] = append(files[currentFile], block)
		case "end_of_record":
			currentFile = ""
		}
	}
	if currentFile != "" {
		return profile.Report{}, fmt.Errorf("it is truncated: the record of %s has no end_of_record", currentFile)
	}
	return profile.Report{Files: files}, nil
}

func parseGoProfile(lines []string) (profile.Report, error) {
	// Concatenated profiles repeat the mode line, which the parser accepts only once.
	var body strings.Builder
	body.WriteString("mode: count\n")
	for _, line := range lines {
		if line != "" && !strings.HasPrefix(line, "mode:") {
			body.WriteString(line + "\n")
		}
	}
	files, err := ParseGoProfile(strings.NewReader(body.String()))
	if err != nil {
		return profile.Report{}, err
	}
	return profile.Report{Files: files, IsGo: true}, nil
}

// ParseGoProfile parses the file that one `go test -coverprofile` wrote. The keys of the result are import paths with a file name.
func ParseGoProfile(reader io.Reader) (profile.Profile, error) {
	goProfiles, err := cover.ParseProfilesFromReader(reader)
	if err != nil {
		return nil, err
	}
	files := profile.Profile{}
	for _, file := range goProfiles {
		for _, block := range file.Blocks {
			files[file.FileName] = append(files[file.FileName], profile.Block{
				StartLine: block.StartLine, EndLine: block.EndLine, StartColumn: block.StartCol,
				StatementCount: block.NumStmt, Covered: block.Count > 0,
			})
		}
	}
	return files, nil
}
