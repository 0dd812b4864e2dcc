package tools

import (
	"regexp"
	"testing"
)

func TestTestSectionsAreValid(t *testing.T) {
	for _, spec := range ListWithSection("test") {
		section := spec.Test
		if section.Command == "" {
			t.Errorf("%s: test.command is empty", spec.Name)
		}
		if len(section.Scripts) > 0 && (section.Requires == "" || section.Run == "" || section.Report == "") {
			t.Errorf("%s: test.scripts needs test.requires, test.run and test.report", spec.Name)
		}
		for _, pattern := range []string{section.FailFast, section.DownloadError} {
			if _, err := regexp.Compile(pattern); err != nil {
				t.Errorf("%s: %v", spec.Name, err)
			}
		}
	}
}
