// What the plugin does alike in each major version.
import process from "node:process";
import { INJECTED, askHook, callHook, quietly } from "../hook_client.js";

/** @typedef {Record<string, any>} Json */

/** @param {Json[]} parts */
function textOf(parts) {
  return parts.filter((part) => part.type === "text" && !part.synthetic && !part.ignored)
    .map((part) => part.text).join("\n");
}

/**
 * What each major version does in its own way.
 * @typedef {object} Host
 * @property {string} directory
 * @property {(id: string) => Promise<string | undefined>} parentOf
 * @property {(id: string) => Promise<Json[]>} historyOf each message, as {user: text} or {assistant: text}
 * @property {(id: string, message: string) => Promise<Json>} show
 * @property {(id: string) => Promise<unknown>} interrupt
 */

/** Tells the hook what happens in the sessions of one folder. */
class Reporter {
  /** @type {Map<string, string>} each session's outermost one */
  roots = new Map();
  /** @type {Map<string, string>} the assistant's text that the hook has not heard */
  said = new Map();
  /** @type {Set<string>} the sessions whose history it has heard */
  known = new Set();

  /** @param {Host} host */
  constructor(host) {
    this.host = host;
  }

  /** @returns {Promise<string | undefined>} what the agent's model is to be told */
  async start() {
    const reply = await quietly(callHook({ hook_event_name: "SessionStart", session_id: "", cwd: this.host.directory }));
    return reply.hookSpecificOutput?.additionalContext;
  }

  /**
   * @param {string} id
   * @returns {Promise<string>}
   */
  async rootOf(id) {
    let root = this.roots.get(id);
    if (!root) {
      const parent = await this.host.parentOf(id);
      root = parent ? await this.rootOf(parent) : id;
      this.roots.set(id, root);
    }
    return root;
  }

  /**
   * @param {string} id
   * @param {string} text
   */
  noteReply(id, text) {
    this.said.set(id, [this.said.get(id), text].filter(Boolean).join("\n"));
  }

  /**
   * @param {string} name
   * @param {string} id
   * @param {Json} fields
   */
  async send(name, id, fields) {
    const root = await this.rootOf(id);
    const text = this.said.get(id);
    this.said.delete(id);
    const reply = await callHook({ hook_event_name: name, session_id: root, cwd: this.host.directory,
      agent_id: root === id ? undefined : id, last_assistant_message: text, ...fields });
    const message = reply.systemMessage ?? reply.stopReason;
    if (message) quietly(this.host.show(root, message));
    return reply;
  }

  /**
   * @param {Json} reply
   * @param {string} id
   */
  async obeyStop(reply, id) {
    if (reply.continue === false) await this.host.interrupt(await this.rootOf(id));
  }

  /**
   * @param {string} id
   * @param {string} prompt
   */
  async prompt(id, prompt) {
    if (!prompt || (await this.rootOf(id)) !== id) return;
    const history = this.known.has(id) ? undefined : await this.host.historyOf(id);
    this.known.add(id);
    await quietly(this.send("UserPromptSubmit", id, { prompt, history }));
  }

  /**
   * @param {string} id
   * @param {Json} call
   * @returns {Promise<void>} rejected if the call is refused
   */
  async begin(id, call) {
    const reply = await askHook(this.send("PreToolUse", id, call));
    if (!reply.refusal) return;
    await this.obeyStop(reply, id);
    throw new Error(reply.refusal);
  }

  /**
   * @param {string} id
   * @param {Json} call one that has begun, and for which OpenCode would ask a person
   * @returns {Promise<boolean>} false if approvd leaves it to them; rejected if it refuses
   */
  async requestPermission(id, call) {
    const reply = await askHook(this.send("PermissionRequest", id, call));
    const { behavior, message, interrupt } = reply.hookSpecificOutput?.decision ?? {};
    if (!reply.refusal && behavior !== "deny") return behavior === "allow";
    await this.obeyStop({ continue: !interrupt }, id);
    throw new Error(reply.refusal ?? message);
  }

  /**
   * @param {string} name
   * @param {string} id
   * @param {Json} call
   * @param {(text: string) => void} tell passes the hook's words to the model
   */
  async finish(name, id, call, tell) {
    const reply = await quietly(this.send(name, id, call));
    const text = reply.hookSpecificOutput?.additionalContext;
    if (text) tell(text);
    await this.obeyStop(reply, id);
  }

  /** @param {string} id */
  async stop(id) {
    if ((await this.rootOf(id)) === id) await quietly(this.send("Stop", id, { stop_hook_active: true }));
  }
}

/** Under `approvd run`, the plugin that the run brings does the work of an installed one. */
const STANDS_BACK = !INJECTED && process.env.OPENCODE_CONFIG_CONTENT?.includes("/approvd/agents/opencode-");

/** @param {string} name an MCP server's; returned as the names of its tools start */
const prefixOf = (name) => name.replace(/[^\w-]/g, "_");

export { Reporter, STANDS_BACK, prefixOf, textOf };
