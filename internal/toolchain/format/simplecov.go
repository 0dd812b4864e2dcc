package format

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/sentinel-gate/sentinel/internal/toolchain/profile"
)

// simpleCovRun is the content of coverage.json, or one command's entry in .resultset.json.
type simpleCovRun struct {
	Coverage map[string]simpleCovFile `json:"coverage"`
}

// simpleCovFile has an element for each line: a hit count, or null or "ignored" for a line that is not counted.
type simpleCovFile struct {
	Lines []json.RawMessage `json:"lines"`
}

// UnmarshalJSON also accepts the bare array that SimpleCov wrote before 0.18.
func (f *simpleCovFile) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, &f.Lines)
	}
	type plainFile simpleCovFile
	return json.Unmarshal(data, (*plainFile)(f))
}

func parseSimpleCov(content string) (profile.Report, error) {
	var runs map[string]simpleCovRun
	var singleRun simpleCovRun
	if err := json.Unmarshal([]byte(content), &singleRun); err == nil && singleRun.Coverage != nil {
		runs = map[string]simpleCovRun{"": singleRun}
	} else if err := json.Unmarshal([]byte(content), &runs); err != nil {
		return profile.Report{}, fmt.Errorf("it is not valid SimpleCov JSON: %w", err)
	}
	collector := lineCollector{files: profile.Profile{}}
	for _, run := range runs {
		if run.Coverage == nil {
			return profile.Report{}, errors.New("it is JSON, but not SimpleCov's")
		}
		for name, file := range run.Coverage {
			for index, hits := range file.Lines {
				if string(hits) != "null" && string(hits) != `"ignored"` {
					collector.addLine(name, fmt.Sprint(index+1), string(hits))
				}
			}
		}
	}
	if collector.err != nil {
		return profile.Report{}, collector.err
	}
	return profile.Report{Files: collector.files}, nil
}
