package toolchain

import (
	"slices"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// BuildInputLister is implemented by a TestRunner that can say which files its units' InputHash covers.
type BuildInputLister interface {
	// IsBuildFile reports whether the path name can be a build input in any tree.
	IsBuildFile(name string) bool
	// ListBuildInputs returns the other build inputs of tree, for which ListUnits has been called.
	ListBuildInputs(tree git.ID) *TestInputs
}

// TestInputs lists what the tests of a unit used at run time. A path is either relative
// to the root of the tree and slash-separated, or absolute for a file outside the snapshot.
type TestInputs struct {
	// OpenedPaths are the files that were opened and the directories that were listed, whether or not they exist.
	OpenedPaths []string `json:"opened,omitempty"`
	// StatPaths are the paths whose metadata was read.
	StatPaths []string `json:"stat,omitempty"`
	// Subtrees are directories of the tree in which every file is an input.
	Subtrees []string `json:"subtrees,omitempty"`
	// Variables are the names of the environment variables that were read.
	Variables []string `json:"variables,omitempty"`
	// IsIncomplete is true if the tests may have used any other input, for example in a child process.
	IsIncomplete bool `json:"incomplete,omitempty"`
}

// MergeInputs returns the union of inputs, with sorted lists. It ignores nil elements.
func MergeInputs(inputs ...*TestInputs) *TestInputs {
	merged := &TestInputs{}
	for _, input := range inputs {
		if input == nil {
			continue
		}
		merged.OpenedPaths = append(merged.OpenedPaths, input.OpenedPaths...)
		merged.StatPaths = append(merged.StatPaths, input.StatPaths...)
		merged.Subtrees = append(merged.Subtrees, input.Subtrees...)
		merged.Variables = append(merged.Variables, input.Variables...)
		merged.IsIncomplete = merged.IsIncomplete || input.IsIncomplete
	}
	for _, list := range []*[]string{&merged.OpenedPaths, &merged.StatPaths, &merged.Subtrees, &merged.Variables} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	return merged
}
