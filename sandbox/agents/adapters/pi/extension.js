// approvd's extension for pi. It reports prompts and tool calls to `approvd hook pi`, and refuses a
// call if the hook denies it or fails. `approvd integrations remove pi` deletes it.
import { homedir } from "node:os";
import process from "node:process";
import { INJECTED, askHook, callHook, quietly } from "../hook_client.js";

/** @typedef {Record<string, any>} Json */

/** @param {string | Json[]} content */
function textOf(content) {
  if (typeof content === "string") return content;
  return content.filter((part) => part.type === "text").map((part) => part.text).join("\n");
}

/**
 * The path as pi's own tools will read it.
 * @param {string} path
 */
function plainPath(path) {
  return path.replace(/^@/, "").replace(/[\u00a0\u2000-\u200a\u202f\u205f\u3000]/g, " ")
    .replace(/^~(?=\/|$)/, homedir);
}

/**
 * pi puts the content of each @file argument into the prompt, and those are not the user's words.
 * @param {string} prompt
 */
function withoutFiles(prompt) {
  return prompt.replace(/<file name="[^]*<\/file>\n/, "");
}

/** @param {Json} context */
function historyOf(context) {
  /** @type {Json[]} */
  const entries = context.sessionManager.getBranch();
  return entries.filter(({ message }) => ["user", "assistant"].includes(message?.role))
    .map(({ message }) => ({ [message.role]: withoutFiles(textOf(message.content)) }));
}

/** @param {Json} pi */
export default function approvd(pi) {
  // Under `approvd run`, the extension that the run brings does the work of an installed one.
  if (!INJECTED && process.argv.some((word) => word.includes("/approvd/agents/pi-"))) return;
  /** @type {string | undefined} the assistant's text that the hook has not heard */
  let said;
  /** @type {string[]} what the hook has to tell the model with the next prompt */
  let briefing = [];
  /** @type {string[]} */
  const untold = [];

  /**
   * @param {string} name
   * @param {Json} context
   * @param {Json} fields
   */
  async function send(name, context, fields) {
    const event = { hook_event_name: name, session_id: context.sessionManager.getSessionId(),
      cwd: context.cwd, last_assistant_message: said, ...fields };
    said = undefined;
    const reply = await callHook(event);
    const message = reply.systemMessage ?? reply.stopReason;
    if (message && context.hasUI) context.ui.notify(message, "warning");
    if (reply.continue === false) context.abort();
    return reply;
  }

  /** @param {Json} reply */
  const contextOf = (reply) => [reply.hookSpecificOutput?.additionalContext].filter(Boolean);

  /** @type {Record<string, (event: Json, context: Json) => Promise<Json | void>>} */
  const handlers = {
    async session_start(_event, context) {
      briefing = contextOf(await quietly(send("SessionStart", context, {})));
    },

    async input({ text, source }, context) {
      if (source === "extension") return;
      untold.push(...contextOf(await quietly(
        send("UserPromptSubmit", context, { prompt: withoutFiles(text), history: historyOf(context) }))));
    },

    async before_agent_start({ systemPrompt }) {
      return { systemPrompt: [systemPrompt, ...briefing, ...untold.splice(0)].join("\n\n") };
    },

    async message_end({ message }) {
      if (message.role === "assistant") said = [said, textOf(message.content)].filter(Boolean).join("\n");
    },

    async tool_call({ toolName, toolCallId, input }, context) {
      const isOwn = ["read", "write", "edit", "grep", "find", "ls"].includes(toolName);
      const shown = isOwn && typeof input.path === "string" ? { ...input, path: plainPath(input.path) } : input;
      const reply = await askHook(
        send("PreToolUse", context, { tool_name: toolName, tool_use_id: toolCallId, tool_input: shown }));
      if (reply.refusal) return { block: true, reason: reply.refusal };
    },

    async tool_result({ toolName, toolCallId, input, content }, context) {
      const added = contextOf(await quietly(send("PostToolUse", context,
        { tool_name: toolName, tool_use_id: toolCallId, tool_input: input, tool_response: textOf(content) })));
      if (added.length) return { content: [...content, { type: "text", text: added[0] }] };
    },

    async agent_end(_event, context) {
      await quietly(send("Stop", context, { stop_hook_active: true }));
    },
  };
  for (const [name, handler] of Object.entries(handlers)) pi.on(name, handler);
}
