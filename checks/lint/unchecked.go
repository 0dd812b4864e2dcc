package lint

import (
	"context"
	"errors"
	"fmt"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
)

// reportUnchecked returns a passing result with a notice if the tool is optional, and cause is not due to the change:
// the tool is not installed, or it gives no result on the base either.
func (d *driver) reportUnchecked(ctx context.Context, diff []git.FileDiff, cause error) (checks.Result, bool) {
	if !d.tool.IsOptional {
		return checks.Result{}, false
	}
	var notice checks.Finding
	switch runErr := toolchain.AsRunError(cause); {
	case errors.Is(cause, toolchain.ErrMissingTool):
		notice = toolchain.NewUncheckedFinding("", formatMissingTool(d.tool, cause))
	case runErr != nil && runErr.IsInconclusive && d.failsOnBase(ctx, diff):
		notice = toolchain.NewUncheckedFinding("", d.tool.Name+" gives no result with or without this change; run it to see why")
		notice.Detail = cause.Error()
	default:
		return checks.Result{}, false
	}
	return checks.Result{Summary: d.tool.Name + " did not run", Findings: []checks.Finding{notice}}, true
}

func formatMissingTool(tool Tool, cause error) string {
	return fmt.Sprintf("%s is configured and not installed; to run it: %s", tool.Name, problem.Classify(cause).Next)
}

// failsOnBase reports whether the tool, with the base's configuration, gives no result for the base's versions of the files in diff.
func (d *driver) failsOnBase(ctx context.Context, diff []git.FileDiff) bool {
	var files []git.Entry
	for _, changed := range listChangedEntries(diff) {
		entry, err := d.base.FindEntry(changed.Path)
		if err != nil {
			return false
		}
		entry.Path = changed.Path
		files = append(files, entry)
	}
	_, err := d.baseConfig.lintSelection(ctx, toolchain.Selection{Revision: d.base, Files: files, IsBase: true})
	return toolchain.AsRunError(err) != nil
}
