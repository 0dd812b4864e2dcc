// Package profile represents statement coverage independently of the report format, and maps
// the file names in a report to repository paths.
package profile

import (
	"cmp"
	"maps"
	"slices"
)

// Profile maps a file path to the blocks of that file.
type Profile map[string][]Block

// Block is a sequence of statements that execute together. For a line-based format it is
// one line with one statement. The short JSON keys reduce the size of cache entries.
type Block struct {
	StartLine int `json:"s"`
	// EndLine is inclusive.
	EndLine int `json:"e"`
	// StartColumn distinguishes blocks with the same StartLine.
	StartColumn    int  `json:"c,omitempty"`
	StatementCount int  `json:"n"`
	Covered        bool `json:"y,omitempty"`
}

// Merge returns the union of profiles of the same code, with each file's blocks sorted by position.
// A block that occurs more than once is counted once, and is covered if any occurrence is.
func Merge(profiles ...Profile) Profile {
	merged := Profile{}
	for _, input := range profiles {
		for path, blocks := range input {
			merged[path] = append(merged[path], blocks...)
		}
	}
	for path, blocks := range merged {
		slices.SortFunc(blocks, comparePositions)
		uniqueBlocks := blocks[:0]
		for _, block := range blocks {
			lastIndex := len(uniqueBlocks) - 1
			if lastIndex >= 0 && comparePositions(uniqueBlocks[lastIndex], block) == 0 {
				uniqueBlocks[lastIndex].Covered = uniqueBlocks[lastIndex].Covered || block.Covered
			} else {
				uniqueBlocks = append(uniqueBlocks, block)
			}
		}
		merged[path] = uniqueBlocks
	}
	return merged
}

func comparePositions(a, b Block) int {
	return cmp.Or(a.StartLine-b.StartLine, a.StartColumn-b.StartColumn, a.EndLine-b.EndLine)
}

// ExcludeFiles returns a copy of p without the paths for which isExcluded returns true.
func (p Profile) ExcludeFiles(isExcluded func(path string) bool) Profile {
	filtered := maps.Clone(p)
	maps.DeleteFunc(filtered, func(path string, _ []Block) bool { return isExcluded(path) })
	return filtered
}

// CountStatements sums the statements of all files.
func (p Profile) CountStatements() Counts {
	var counts Counts
	for _, blocks := range p {
		counts.AddBlocks(blocks...)
	}
	return counts
}

// Counts holds the number of covered statements and of all statements.
type Counts struct{ Covered, Total int }

// AddBlocks adds the statements of blocks to c.
func (c *Counts) AddBlocks(blocks ...Block) {
	for _, block := range blocks {
		c.Total += block.StatementCount
		if block.Covered {
			c.Covered += block.StatementCount
		}
	}
}

// Uncovered returns the number of statements that no test executes.
func (c Counts) Uncovered() int { return c.Total - c.Covered }

// Percent returns the covered percentage, or nil if Total is 0.
func (c Counts) Percent() *float64 {
	if c.Total == 0 {
		return nil
	}
	return new(100 * float64(c.Covered) / float64(c.Total))
}
