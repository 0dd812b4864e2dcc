package hooks

import (
	"bufio"
	"io"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/change"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
)

// ReadPrePush parses the lines "SOURCE NEW REF OLD" that git writes to a pre-push hook.
// A source of HEAD resolves to currentBranch.
func ReadPrePush(in io.Reader, currentBranch string) ([]change.Update, error) {
	return readUpdates(in, func(fields []string) (update change.Update, ok bool) {
		if len(fields) < 4 {
			return update, false
		}
		trailingFields := fields[len(fields)-3:] // the source can contain spaces, as in main@{1 day ago}
		if name, isBranch := strings.CutPrefix(fields[0], git.BranchPrefix); isBranch && !strings.ContainsAny(name, "~^{") {
			update.SourceBranch = name
		} else if fields[0] == "HEAD" || fields[0] == "@" {
			update.SourceBranch = currentBranch
		}
		update.RefUpdate, ok = parseRefUpdate(trailingFields[2], trailingFields[0], trailingFields[1])
		return update, ok
	})
}

// ReadPreReceive reads the lines "OLD NEW REF" that git gives a pre-receive hook.
func ReadPreReceive(in io.Reader) ([]change.Update, error) {
	return readUpdates(in, func(fields []string) (update change.Update, ok bool) {
		if len(fields) == 3 {
			update.RefUpdate, ok = parseRefUpdate(fields[0], fields[1], fields[2])
		}
		return update, ok
	})
}

func parseRefUpdate(oldHex, newHex, ref string) (git.RefUpdate, bool) {
	oldID, isOldValid := git.ParseID(oldHex)
	newID, isNewValid := git.ParseID(newHex)
	return git.RefUpdate{Ref: ref, Old: oldID, New: newID}, isOldValid && isNewValid
}

func readUpdates(in io.Reader, parse func(fields []string) (change.Update, bool)) ([]change.Update, error) {
	var updates []change.Update
	scanner := bufio.NewScanner(in)
	for scanner.Scan() {
		if scanner.Text() == "" {
			continue
		}
		update, ok := parse(strings.Split(scanner.Text(), " ")) // a ref name can contain other whitespace
		if !ok {
			return nil, problem.Usagef("invalid ref update %q on the hook's standard input", scanner.Text())
		}
		updates = append(updates, update)
	}
	if err := scanner.Err(); err != nil {
		return nil, err
	}
	return updates, nil
}
