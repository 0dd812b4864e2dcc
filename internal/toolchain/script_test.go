package toolchain

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sentinel-gate/sentinel/internal/gittest"
)

func TestMain(m *testing.M) { gittest.Main(m.Run) }

func TestSplitBatchesRetainsArgumentsWithinLimit(t *testing.T) {
	gittest.CheckProperty(t, 100, func(t *rapid.T) {
		args, limit := rapid.SliceOf(rapid.StringN(1, 20, 40)).Draw(t, "args"), rapid.IntRange(1, 200).Draw(t, "limit")
		batches := splitBatches(args, limit)
		if !slices.Equal(slices.Concat(batches...), args) || len(batches) == 0 {
			t.Fatalf("got %q", batches)
		}
		for _, batch := range batches {
			if (len(batch) == 0 && len(args) > 0) || (len(batch) > 1 && len(strings.Join(batch, " ")) > limit) {
				t.Fatalf("got the batch %q", batch)
			}
		}
	})
}
