// Written by sentinel agent install. It passes Pi's events to: sentinel agent hook pi
import { spawnSync } from "node:child_process";

const guardMissingMessage =
  "This repository guards coding agents with Sentinel, and its guard did not run. " +
  "A person must install or upgrade sentinel, put it on the PATH of this agent, and run: sentinel install-hook";

// callHook returns Sentinel's response to the event name, or undefined if the process failed.
function callHook(name, ctx, fields = {}) {
  const event = { hook_event_name: name, cwd: ctx.cwd, session_id: ctx.sessionManager.getSessionId(), ...fields };
  const run = spawnSync("sentinel", ["agent", "hook", "pi"], { input: JSON.stringify(event), encoding: "utf8", timeout: 60000 });
  return run.status === 0 ? JSON.parse(run.stdout || "{}") : undefined;
}

export default function (pi) {
  pi.on("tool_call", (event, ctx) => {
    if (["read", "grep", "find", "ls"].includes(event.toolName)) return;
    const reply = callHook("tool_call", ctx, { tool_name: event.toolName, tool_input: event.input });
    if (!reply || reply.decision === "deny") return { block: true, reason: reply?.reason ?? guardMissingMessage };
  });

  pi.on("before_agent_start", (_event, ctx) => {
    const content = callHook("before_agent_start", ctx)?.hookSpecificOutput?.additionalContext;
    if (content) return { message: { customType: "sentinel", content, display: true } };
  });

  // A follow-up that is queued before the loop ends continues the turn, in print mode too.
  pi.on("turn_end", (event, ctx) => {
    if (event.message.stopReason !== "stop") return;
    const reply = callHook("agent_end", ctx);
    if (reply?.decision === "deny") pi.sendUserMessage(reply.reason, { deliverAs: "followUp" });
    else if (reply?.systemMessage && ctx.hasUI) ctx.ui.notify(reply.systemMessage, "warning");
  });
}
