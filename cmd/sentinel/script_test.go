package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sentinel-gate/sentinel/internal/scripttest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"sentinel": main})
}

// TestScripts runs the scenarios in testdata, a directory for each topic.
func TestScripts(t *testing.T) {
	if testing.Short() {
		t.Skip("the scenarios are not unit tests")
	}
	root := filepath.Join("..", "..", "testdata")
	topics, err := os.ReadDir(root)
	if err != nil {
		t.Fatal(err)
	}
	for _, topic := range topics {
		if !topic.IsDir() {
			continue
		}
		t.Run(topic.Name(), func(t *testing.T) {
			t.Parallel()
			testscript.Run(t, scripttest.Params(filepath.Join(root, topic.Name())))
		})
	}
}
