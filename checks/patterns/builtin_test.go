package patterns_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

// TestBuiltins adds the files of testdata/builtins.txtar, with LF and with a byte order mark and CRLF. A line
// with the prefix "LETTER|" must match the rule of that letter, and no other line may match.
func TestBuiltins(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/builtins.txtar")
	if err != nil {
		t.Fatal(err)
	}
	rules := map[string]string{"S": "long-sleep", "T": "deferred-todo", "C": "chmod-777", "M": "conflict-marker"}
	files := fileContents{}
	expected := []string{}
	sourceByLocation := map[string]string{}
	for _, file := range archive.Files {
		lines := strings.Split(strings.TrimSuffix(string(file.Data), "\n"), "\n")
		for i, line := range lines {
			ruleLetter, rest, _ := strings.Cut(line, "|")
			for _, dir := range []string{"unix/", "windows/"} {
				location := dir + file.Name + ":" + strconv.Itoa(i+1)
				sourceByLocation[location] = line
				if rules[ruleLetter] != "" {
					lines[i] = rest
					expected = append(expected, location+" "+rules[ruleLetter])
				} else if ruleLetter == "-" {
					lines[i] = rest
				}
			}
		}
		files["unix/"+file.Name] = strings.Join(lines, "\n") + "\n"
		files["windows/"+file.Name] = "\uFEFF" + strings.Join(lines, "\r\n")
	}
	result, err := runOnTrees(t, nil, files)
	if err != nil {
		t.Fatal(err)
	}
	actual := formatFindings(result)
	for _, finding := range slices.Concat(actual, expected) {
		if location, _, _ := strings.Cut(finding, " "); slices.Contains(actual, finding) != slices.Contains(expected, finding) {
			t.Errorf("%s: reported = %v: %s", finding, slices.Contains(actual, finding), sourceByLocation[location])
		}
	}
}
