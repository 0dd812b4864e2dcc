package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// measureRow runs the cases in rotating order, so that system noise affects them equally.
func measureRow(row benchmarkRow, cases []*benchmarkCase, runCount int) {
	runNumber := 0
	warmupCount := 2 // untimed runs that fill the caches
	if cases[0].isCold {
		warmupCount = 0
	}
	for round := range warmupCount + runCount {
		for i := range cases {
			benchCase := cases[i]
			if !cases[0].isSequential {
				benchCase = cases[(round+i)%len(cases)]
			}
			runNumber++
			benchCase.prepare(runNumber)
			start := time.Now()
			for _, command := range benchCase.timedCommands {
				benchCase.runWithInput(strings.NewReader(benchCase.stdin), command...)
			}
			if round >= warmupCount {
				benchCase.durations = append(benchCase.durations, time.Since(start))
			}
		}
	}
	// Memory sampling slows a command, so it uses a separate, untimed run.
	sampled := cases[1:2]
	if row.targetRatio <= 0 {
		sampled = cases
	}
	for _, benchCase := range sampled {
		runNumber++
		benchCase.prepare(runNumber)
		for _, command := range benchCase.timedCommands {
			cmd := benchCase.newCommand(command...)
			cmd.Stdin = strings.NewReader(benchCase.stdin)
			benchCase.peakMemoryBytes = max(benchCase.peakMemoryBytes, measurePeakMemory(cmd))
		}
	}
}

func (c *benchmarkCase) computeMedian() time.Duration {
	sorted := slices.Sorted(slices.Values(c.durations))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// memoryTarget is the goal for the peak RSS of the sentinel process, in bytes.
const memoryTarget = 100e6

// stepTarget is the goal for the workflow engine's overhead per step.
const stepTarget = 50 * time.Millisecond

var outcomeLabels = map[bool]string{true: "met", false: "MISSED"}

func formatMilliseconds(duration time.Duration) string {
	return fmt.Sprintf("%.1f", duration.Seconds()*1000)
}

// formatDurations returns the median and range columns of the case, separated by a tab.
func (c *benchmarkCase) formatDurations() string {
	median := formatMilliseconds(c.computeMedian())
	return fmt.Sprintf("%s\t%s-%s", median, formatMilliseconds(slices.Min(c.durations)), formatMilliseconds(slices.Max(c.durations)))
}

// printReportWithoutPeers prints the time of each case relative to the first.
func printReportWithoutPeers(output io.Writer, row benchmarkRow, cases []*benchmarkCase) {
	table := tabwriter.NewWriter(output, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "  %d runs, in ms\tmedian\trange\ttimes the first\tpeak MB\t\n", len(cases[0].durations))
	for i, benchCase := range cases {
		ratio := float64(benchCase.computeMedian()) / float64(cases[0].computeMedian())
		note := ""
		if benchCase.extraStepCount > 0 {
			stepDuration := (benchCase.computeMedian() - cases[0].computeMedian()) / time.Duration(benchCase.extraStepCount)
			note = fmt.Sprintf("%s a step; target %s: %s",
				formatMilliseconds(stepDuration), formatMilliseconds(stepTarget), outcomeLabels[stepDuration < stepTarget])
		}
		if i > 0 && row.targetRatio < 0 {
			note = fmt.Sprintf("at most %gx: %s", -row.targetRatio, outcomeLabels[ratio <= -row.targetRatio])
		}
		peakMegabytes := float64(benchCase.peakMemoryBytes) / 1e6
		fmt.Fprintf(table, "  %s\t%s\t%.1f\t%.0f\t%s\n", benchCase.name, benchCase.formatDurations(), ratio, peakMegabytes, note)
	}
	must(table.Flush())
}

func printReport(output io.Writer, row benchmarkRow, cases []*benchmarkCase) {
	if row.targetRatio <= 0 {
		printReportWithoutPeers(output, row, cases)
		return
	}
	baseline := cases[0]
	sentinel := cases[1]
	peer := cases[2]
	getOverhead := func(benchCase *benchmarkCase) time.Duration {
		return benchCase.computeMedian() - baseline.computeMedian()
	}
	table := tabwriter.NewWriter(output, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "  %d runs, in ms\tmedian\trange\toverhead\n", len(baseline.durations))
	for _, benchCase := range cases {
		fmt.Fprintf(table, "  %s\t%s\t%s\n", benchCase.name, benchCase.formatDurations(), formatMilliseconds(getOverhead(benchCase)))
	}
	must(table.Flush())
	fmt.Fprintf(output, "  against %s: %.1fx in total time, ", peer.name, float64(peer.computeMedian())/float64(sentinel.computeMedian()))
	if getOverhead(sentinel) > 0 {
		ratio := float64(getOverhead(peer)) / float64(getOverhead(sentinel))
		fmt.Fprintf(output, "%.1fx on overhead; target %gx: %s\n", ratio, row.targetRatio, outcomeLabels[ratio >= row.targetRatio])
	} else {
		fmt.Fprintf(output, "overhead below the measurement noise; target %gx: raise -runs\n", row.targetRatio)
	}
	if sentinel.peakMemoryBytes > 0 {
		fmt.Fprintf(output, "  peak memory: %.0f MB; target %.0f MB: %s\n",
			float64(sentinel.peakMemoryBytes)/1e6, memoryTarget/1e6, outcomeLabels[sentinel.peakMemoryBytes < memoryTarget])
	} else {
		fmt.Fprintln(output, "  peak memory: not measured (it is sampled from Linux's /proc)")
	}
}
