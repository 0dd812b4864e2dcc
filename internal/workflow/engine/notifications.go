package engine

import (
	"fmt"
	"time"

	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/policies/workflows"
)

// EventEscalated is the event of a manual wait that has exceeded escalate_after.
const EventEscalated = "escalated"

// Notification is an event about one step that has not been sent to the approvers yet.
type Notification struct {
	StepIndex int
	Event     string
	Text      string
}

// ListNotifications returns the notifications that are due at the time now. A run that has ended need not be aligned.
func (s *Scheduler) ListNotifications(run *state.Run, now time.Time) []Notification {
	if run.State == state.Cancelled {
		return nil
	}
	var notifications []Notification
	for i, step := range run.Steps {
		event, text := s.selectEvent(run, i, now)
		isSent := step.Notified
		if event == EventEscalated {
			isSent = step.Escalated
		}
		if event != "" && !isSent {
			notifications = append(notifications, Notification{StepIndex: i, Event: event, Text: text})
		}
	}
	return notifications
}

func (s *Scheduler) selectEvent(run *state.Run, index int, now time.Time) (event, text string) {
	step := run.Steps[index]
	switch {
	case step.State == state.DeadLetter:
		return "dead_letter", "A workflow step needs a person"
	case step.State == state.SentBack && run.Author == workflows.Person:
		return "sent_back", "A workflow has findings for the author"
	case run.State == state.Failed && s.failsRun(step):
		return "run_failed", "A workflow has failed"
	case run.HasEnded() || step.State != state.Waiting || !step.WaitReason.IsManual():
		return "", ""
	case step.WaitReason == state.WaitForRelease && !step.Notified:
		return "release_requested", "A release awaits approval"
	}
	escalateAfter := time.Duration(s.workflow.Steps[index].EscalateAfter)
	if escalateAfter == 0 || now.Sub(step.WaitingSince) < escalateAfter {
		return "", ""
	}
	return EventEscalated, fmt.Sprintf("An approval has been pending for more than %s", escalateAfter)
}
