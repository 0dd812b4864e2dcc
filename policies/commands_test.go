package policies

import (
	"strings"
	"testing"
)

func TestAPlaceholderBecomesTheArguments(t *testing.T) {
	for script, expected := range map[Script]string{
		`a {files}`:                              `a "$@"`,
		`a "{files}" | b '{files}'`:              `a "$@" | b "$@"`,
		`test -z "$(a {files})"`:                 `test -z "$(a "$@")"`,
		"for f in {files}; do\r\n a $f\r\n done": "for f in \"$@\"; do\n a $f\n done",
		`a <{message} ${files}`:                  `a <"$@" ${files}`,
	} {
		if got, err := script.Parse(); got.Line != expected || !got.TakesArgs || err != nil {
			t.Errorf("%s: got %+v, %v", script, got, err)
		}
	}
}

func TestAMistakenCommandIsExplained(t *testing.T) {
	for command, expected := range map[string]string{
		`{name: lint, run: a}`:                              "built-in",
		`{name: "a,b", run: a}`:                             "use letters",
		`{name: a, run: a}, {name: a, run: b}`:              "commands[1].name: two commands",
		`{name: a}`:                                         "needs run",
		`{name: a, run: "a 'b"}`:                            "not a valid shell command",
		`{name: a, run: "sh -c 'a {files}'"}`:               "a word of its own",
		`{name: a, run: "a {staged_files}"}`:                "write {files}",
		`{name: a, run: "a {message}"}`:                     "needs stages: [commit-msg]",
		`{name: a, run: a, stages: [commit, commit-msg]}`:   "two commands",
		`{name: a, run: "a {files}", stages: [commit-msg]}`: "use {message}",
		`{name: a, run: a, dir: ../b}`:                      "a directory of the repository",
		`{name: a, run: a, reads: []}`:                      "takes {files}",
	} {
		if _, err := Parse("p.yml", []byte("commands: ["+command+"]")); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: got %v", command, err)
		}
	}
}
