package agent

// response is the result of handling one event, independent of the agent. At most one field is set.
type response struct {
	denyReason     string // set to deny a tool call
	continueReason string // set to block the end of a turn
	modelContext   string // added to the model's context
	userNotice     string // shown to the user
}

// responsePayload is the union of the response fields of all agents' protocols.
type responsePayload struct {
	HookOutput    *hookSpecificOutput `json:"hookSpecificOutput,omitempty"`
	Decision      string              `json:"decision,omitempty"`
	Reason        string              `json:"reason,omitempty"`
	SystemMessage string              `json:"systemMessage,omitempty"`

	Permission   string `json:"permission,omitempty"`
	UserMessage  string `json:"user_message,omitempty"`
	AgentMessage string `json:"agent_message,omitempty"`
	Followup     string `json:"followup_message,omitempty"`
	Context      string `json:"additional_context,omitempty"`
}

type hookSpecificOutput struct {
	Event    string `json:"hookEventName"`
	Decision string `json:"permissionDecision,omitempty"`
	Reason   string `json:"permissionDecisionReason,omitempty"`
	Context  string `json:"additionalContext,omitempty"`
}

// toPayload converts the response to the protocol of agent. Only Cursor, which treats an empty response as a denial,
// gets an explicit "allow": it would make the other agents skip their own permission prompt.
func (r response) toPayload(agent string, e event) responsePayload {
	switch {
	case agent == "cursor" && r.denyReason != "":
		return responsePayload{Permission: "deny", UserMessage: r.denyReason, AgentMessage: r.denyReason}
	case agent == "cursor" && e.classifyEvent() == beforeTool:
		return responsePayload{Permission: "allow"}
	case agent == "cursor":
		return responsePayload{Followup: r.continueReason, Context: r.modelContext}
	case r.modelContext != "":
		return responsePayload{HookOutput: &hookSpecificOutput{Event: e.Name, Context: r.modelContext}}
	case r.userNotice != "":
		return responsePayload{SystemMessage: r.userNotice}
	case agent == "gemini" || agent == "pi":
		return responsePayload{Decision: "deny", Reason: r.denyReason + r.continueReason}
	case r.denyReason != "":
		return responsePayload{HookOutput: &hookSpecificOutput{Event: e.Name, Decision: "deny", Reason: r.denyReason}}
	}
	return responsePayload{Decision: "block", Reason: r.continueReason}
}
