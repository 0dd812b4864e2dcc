package steps

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/reviewer"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/policies"
)

// The exit statuses that do not mean failure.
const (
	exitTemporaryFailure = 75 // EX_TEMPFAIL of sysexits.h
	exitNotExecutable    = 126
	exitNotFound         = 127
)

const maxLogBytes = 1 << 20

// runCommand implements a step of type command. It runs in a checkout of the change, without the user's credentials.
func (a *attempt) runCommand(ctx context.Context) (state.Outcome, error) {
	outcome, tree, err := a.runInCheckout(ctx, a.change.Head.Tree, a.definition.Commits,
		func(checkout *snapshot.Snapshot) (state.Outcome, error) {
			return a.runShell(a.definition.Run, checkout.Dir, func(tool proc.Tool) (int, error) {
				tool.Env = a.buildRestrictedEnv(checkout)
				return checkout.Run(ctx, tool)
			})
		})
	if err != nil {
		return outcome, err
	}
	return a.commitIfPassed(ctx, outcome, tree)
}

// runPrivilegedCommand runs commandLine with the user's credentials, and therefore in a checkout of the target, not the change.
func (a *attempt) runPrivilegedCommand(ctx context.Context, commandLine string) (state.Outcome, error) {
	targetRoot, err := a.Rules.Files.FindEntry(".")
	if err != nil {
		return state.Outcome{}, err
	}
	outcome, _, err := a.runInCheckout(ctx, targetRoot.ID, false, func(checkout *snapshot.Snapshot) (state.Outcome, error) {
		return a.runShell(commandLine, checkout.Dir, func(tool proc.Tool) (int, error) {
			tool.Env = a.buildStepEnv(checkout)
			return tool.Run(ctx)
		})
	})
	return outcome, err
}

// runShell passes commandLine unmodified to sh through runTool, with the request as JSON on standard input. It stores the
// redacted output as a proof.
func (a *attempt) runShell(commandLine, directory string, runTool func(proc.Tool) (int, error)) (state.Outcome, error) {
	request, err := a.buildRequest(a.listFindingsToFix())
	if err != nil {
		return state.Outcome{}, err
	}
	input, err := json.Marshal(request)
	if err != nil {
		return state.Outcome{}, err
	}
	buffer := &reviewer.TailBuffer{Limit: maxLogBytes}
	exitStatus, runErr := runTool(proc.Tool{
		Path: "sh", Args: []string{"-c", commandLine}, Dir: directory,
		Stdin: bytes.NewReader(append(input, '\n')), Stdout: buffer, Stderr: buffer,
	})
	output := strings.TrimSpace(a.Redact(strings.ReplaceAll(buffer.String(), directory, ".")))
	var proofs []state.Proof
	if output != "" {
		log, err := a.Store.SaveProof("output.log", []byte(output+"\n"))
		if err != nil {
			return state.Outcome{}, err
		}
		proofs = []state.Proof{log}
	}
	if runErr != nil {
		return state.Outcome{Proofs: proofs}, runErr
	}
	outcome := a.convertExitStatus(exitStatus, output)
	outcome.Proofs = proofs
	return outcome, nil
}

func (a *attempt) convertExitStatus(exitStatus int, output string) state.Outcome {
	lastLine := output[strings.LastIndexByte(output, '\n')+1:]
	description := fmt.Sprintf("its command ended with status %d", exitStatus)
	switch exitStatus {
	case 0:
		return newPassedOutcome("%s", lastLine)
	case exitTemporaryFailure:
		return newWaitingOutcome(state.WaitForCommand, "waits for its command: %s", lastLine)
	case exitNotExecutable, exitNotFound:
		return state.Outcome{Status: checks.Blocked, Summary: description + ": " + lastLine}
	}
	const maxTailBytes = maxMessageBytes - 100 // the description takes the remainder
	outputTail := output[max(len(output)-maxTailBytes, 0):]
	comment := review.Comment{Rule: state.RuleCommand, Severity: policies.Critical, Message: description + ":\n" + outputTail}
	return a.newReportedOutcome(checks.Failed, strings.TrimSuffix(description+": "+lastLine, ": "), comment)
}
