package page

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/policies/workflows"
)

// The graph's dimensions in pixels. Two boxes fit the width of a phone screen.
const (
	boxWidth, boxHeight = 170, 38
	laneWidth           = 4 // reserved for an edge that crosses a row
	columnGap, rowGap   = 10, 20
	forkGap             = 36 // replaces rowGap next to a row with several slots
	margin              = 2
	maxGraphSteps       = 100
)

// graph is a layered drawing of the steps, with each step below its dependencies.
type graph struct {
	Width, Height       int
	BoxWidth, BoxHeight int
	Boxes               []box
	Arrows              []string // SVG paths
}

type box struct {
	state.Step
	X, Y int
}

// IsWide reports whether the graph would be illegible if scaled to the width of a phone screen.
func (g *graph) IsWide() bool { return g.Width > 2*boxWidth+4*columnGap }

// statusStyle is the CSS class of a status, and its icon as an SVG path of 12 by 12 pixels.
type statusStyle struct{ Class, Icon string }

func selectStyle(status state.Status) statusStyle {
	switch status {
	case state.Passed:
		return statusStyle{"good", "M1 6.5l3.5 3.5 6.5-8"}
	case state.Failed, state.Cancelled:
		return statusStyle{"bad", "M2 2l8 8M10 2l-8 8"}
	case state.DeadLetter:
		return statusStyle{"bad", "M6 1v6M6 10.5v.5"}
	case state.SentBack:
		return statusStyle{"bad", "M5 1L1.5 4.5 5 8M2 4.5h6a3 3 0 0 1 0 6.5"}
	case state.Accepted:
		return statusStyle{"warn", "M1 7q2.5-5 5-1t5-1"}
	case state.Waiting:
		return statusStyle{"live", "M3.5 2v8M8.5 2v8"}
	case state.Running:
		return statusStyle{"live", "M3 1.5L10 6l-7 4.5z"}
	case state.Skipped:
		return statusStyle{"idle", "M2 6h8"}
	}
	return statusStyle{"idle", "M6 2a4 4 0 0 1 0 8 4 4 0 0 1 0-8"}
}

// slot is a position in a row: either the box of a step, or a lane for that step's edges to lower rows.
type slot struct{ step, row int }

// layOutGraph returns nil if there are no steps or more than maxGraphSteps.
func layOutGraph(steps []state.Step) *graph {
	if len(steps) == 0 || len(steps) > maxGraphSteps {
		return nil
	}
	needs, rowIndexes := assignRows(steps)
	rows := make([][]slot, slices.Max(rowIndexes)+1)
	parents := map[slot][]slot{}
	for i := range steps {
		rows[rowIndexes[i]] = append(rows[rowIndexes[i]], slot{i, rowIndexes[i]})
		for _, dependency := range needs[i] {
			for row := rowIndexes[dependency] + 1; row < rowIndexes[i]; row++ {
				if lane := (slot{dependency, row}); parents[lane] == nil {
					rows[row] = append(rows[row], lane)
					parents[lane] = []slot{{dependency, row - 1}}
				}
			}
			parents[slot{i, rowIndexes[i]}] = append(parents[slot{i, rowIndexes[i]}], slot{dependency, rowIndexes[i] - 1})
		}
	}
	isBox := func(s slot) bool { return rowIndexes[s.step] == s.row }
	measureWidth := func(row ...slot) (totalWidth int) {
		for _, s := range row {
			totalWidth += laneWidth + columnGap
			if isBox(s) {
				totalWidth += boxWidth - laneWidth
			}
		}
		return totalWidth - columnGap
	}
	g := &graph{BoxWidth: boxWidth, BoxHeight: boxHeight, Boxes: make([]box, len(steps))}
	for _, row := range rows {
		g.Width = max(g.Width, measureWidth(row...)+2*margin)
	}
	centerX := map[slot]int{}
	computeBarycenter := func(s slot) (x int) { // sorting by the parents' mean position reduces edge crossings
		for _, parent := range parents[s] {
			x += centerX[parent]
		}
		return x / max(len(parents[s]), 1)
	}
	bottom := margin - rowGap
	for r, row := range rows {
		top := bottom + rowGap
		if r > 0 && len(row)+len(rows[r-1]) > 2 {
			top = bottom + forkGap
		}
		slices.SortStableFunc(row, func(a, b slot) int { return cmp.Compare(computeBarycenter(a), computeBarycenter(b)) })
		x := (g.Width - measureWidth(row...)) / 2
		for _, s := range row {
			centerX[s] = x + measureWidth(s)/2
			pathSuffix := fmt.Sprintf("v%d", boxHeight)
			if isBox(s) {
				g.Boxes[s.step] = box{steps[s.step], x, top}
				pathSuffix = "m-3-5l3 4 3-4"
			}
			for _, parent := range parents[s] {
				g.Arrows = append(g.Arrows, formatEdgePath(centerX[parent], bottom, centerX[s], top)+pathSuffix)
			}
			x += measureWidth(s) + columnGap
		}
		bottom = top + boxHeight
	}
	g.Height = bottom + margin
	return g
}

// formatEdgePath returns an SVG path that curves from the start point and ends with a vertical segment at the end point.
func formatEdgePath(startX, startY, endX, endY int) string {
	const segmentLength = 6
	curveEndY := endY - segmentLength
	return fmt.Sprintf("M%d %dC%d %d %d %d %d %dv%d", startX, startY, startX, curveEndY, endX, startY, endX, curveEndY, segmentLength)
}

// assignRows returns the dependencies and the row of each step. It ignores unknown and cyclic dependencies, which an edited run may have.
func assignRows(steps []state.Step) (needs [][]int, rowIndexes []int) {
	indexByName := map[workflows.Name]int{}
	for i, step := range steps {
		indexByName[step.Name] = i
	}
	needs = make([][]int, len(steps))
	rowIndexes = make([]int, len(steps))
	visited := make([]bool, len(steps))
	finished := make([]bool, len(steps))
	var visitStep func(i int) bool
	visitStep = func(i int) bool {
		if visited[i] {
			return finished[i]
		}
		visited[i] = true
		for _, name := range steps[i].Needs {
			if dependency, exists := indexByName[name]; exists && visitStep(dependency) && !slices.Contains(needs[i], dependency) {
				needs[i] = append(needs[i], dependency)
				rowIndexes[i] = max(rowIndexes[i], rowIndexes[dependency]+1)
			}
		}
		finished[i] = true
		return true
	}
	for i := range steps {
		visitStep(i)
	}
	return needs, rowIndexes
}
