package main

import (
	"slices"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/sentinel-gate/sentinel/hooks/agent/guard"
)

// The guard must deny every command that has a --key flag, also when it would default to git's signing key.
func TestGuardDeniesEachCommandThatSigns(t *testing.T) {
	model, err := newParser(&app{}, listCommands())
	if err != nil {
		t.Fatal(err)
	}
	for _, node := range model.Model.Leaves(false) {
		if !slices.ContainsFunc(node.Flags, func(f *kong.Flag) bool { return f.Name == "key" }) {
			continue
		}
		command := "sentinel " + node.Path()
		if node.Name == "mark" || node.Name == "init" { // these sign only when --key is given
			command += " --key k"
		}
		denial := (guard.Guard{Dir: t.TempDir()}).AnalyzeShell(command).Denial
		if denial == nil || denial.Rule != guard.Signs {
			t.Errorf("%s: got %v, expected a denial for signing", command, denial)
		}
	}
}
