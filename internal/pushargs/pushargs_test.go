package pushargs

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestDryRunIsDetectedInAncestorProcesses(t *testing.T) {
	for ancestors, expected := range map[string]bool{ // nearest first
		"git push":                                   false,
		"git push -n":                                true,
		"git push origin fix --dry-run":              true,
		"git push -vn":                               true,
		"git push --dry":                             true,
		"git push -n --no-dry-run":                   false,
		"git push --no-dry -n":                       true,
		"git push -n --no-verify --delete":           true,
		"git push -o -n":                             false,
		"git push -on":                               false,
		"git push -no value":                         true,
		"git push -ovalue -n":                        true,
		"git push --push-option --dry-run":           false,
		"git push --push-option=a --dry-run":         true,
		"git push --rep -n":                          false,
		"git push --force-with-lease -n":             true,
		"git push origin -- -n":                      false,
		"git -C push -c a=b --no-pager push -n":      true,
		`C:\Git\bin\GIT.EXE push -n`:                 true,
		"/usr/lib/git-core/git-push -n":              true,
		"git psuh -n":                                true,
		"sh -n hook | git push":                      false,
		"sh hook | lefthook run | sh | git push -n":  true,
		"git hook run pre-push | sh | git push -n":   true,
		"git push | sh hook | git push --dry-run":    false,
		"docker-init":                                false,
		"git push --dry-run | git alias-for-dry-run": true,
	} {
		commandLines := strings.Split(ancestors, " | ")
		read := func(index int) (process, error) {
			if index == len(commandLines) {
				return process{}, fs.ErrNotExist
			}
			return process{parentID: index + 1, arguments: strings.Fields(commandLines[index])}, nil
		}
		if actual := hasDryRunOption(findPushArguments(0, read)); actual != expected {
			t.Errorf("%s: dry run is %t, expected %t", ancestors, actual, expected)
		}
	}
}

func TestReadProcessReturnsArgumentsAndParent(t *testing.T) {
	actual, err := readProcess(os.Getpid())
	if err != nil || actual.parentID != os.Getppid() || !slices.Equal(actual.arguments, os.Args) {
		t.Errorf("readProcess returned %+v, %v; expected parent %d and arguments %q", actual, err, os.Getppid(), os.Args)
	}
}
