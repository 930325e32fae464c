// approvd's plugin for OpenCode. It reports prompts and tool calls to `approvd hook opencode`, and
// refuses a call if the hook denies it or fails. `approvd integrations remove opencode` deletes it.
import os from "node:os";
import path from "node:path";
import process from "node:process";
import { INJECTED, SHADOW, askHook, callHook, quietly } from "../hook_client.js";

/** @typedef {Record<string, any>} Json */

/**
 * approvd answers in place of a person. What the user's settings deny stays denied.
 * @param {any} rules
 * @returns {any}
 */
function withoutAsking(rules) {
  if (typeof rules !== "object" || !rules) return rules === "ask" ? "allow" : rules;
  return Object.fromEntries(Object.entries(rules).map(([key, rule]) => [key, withoutAsking(rule)]));
}

/** @typedef {{name: string, pattern: string, asks: boolean, text: string}} Rule */

/**
 * @param {any} permission that part of the settings
 * @returns {Rule[]} of which the last that matches decides
 */
function listRules(permission) {
  const table = (/** @type {any} */ value) => Object.entries(typeof value === "string" ? { "*": value } : value ?? {});
  return table(permission).filter(([name]) => name !== "**").flatMap(([name, rules]) =>
    table(rules).map(([pattern, action]) => ({ name, asks: action === "ask", text: `${name}: ${pattern}`,
      pattern: pattern.replace(/^(~|\$HOME)(?=\/|$)/, os.homedir()) })));
}

/**
 * @param {string} pattern with * and ?
 * @param {string} text
 */
function fits(pattern, text) {
  const source = pattern.replace(/[^\w*?]/g, "\\$&").replaceAll("*", ".*").replaceAll("?", ".");
  return new RegExp(`^${source}$`, "s").test(text);
}

/**
 * `opencode run` rejects a permission request before any review could answer it, so its "ask" rules
 * are matched here. Those for commands go to the hook, which reads shell.
 * @param {Rule[]} rules
 * @param {string} tool
 * @param {Json} args
 * @param {{directory: string, worktree: string}} place
 * @returns {Rule[]}
 */
function askRulesFor(rules, tool, args, { directory, worktree }) {
  const named = (/** @type {string} */ name) => rules.filter((rule) => fits(rule.name, name));
  /** @type {(name: string, spellings: string[]) => Rule[]} */
  const deciding = (name, spellings) => named(name)
    .filter((rule) => spellings.some((text) => fits(rule.pattern, text)))
    .slice(-1).filter((rule) => rule.asks).map((rule) => ({ ...rule, pattern: "*" }));
  const found = (/** @type {unknown} */ text, /** @type {RegExp} */ form) =>
    [...String(text ?? "").matchAll(form)].map((match) => match[1].replace(/^~/, os.homedir()));

  if (!rules.some((rule) => rule.asks)) return [];
  const name = ["write", "apply_patch"].includes(tool) ? "edit" : tool;
  const isBuiltIn = ["bash", "edit", "read", "glob", "grep", "lsp"].includes(name);
  const files = [args.filePath, args.path, args.workdir,
    ...found(args.patchText, /^\*\*\* (?:\w+ File|Move to):\s*(.*)$/gm),
    ...found(args.command, /\s["']?((?:~|\.\.)?\/(?!dev\/)[^\s"';&|)]*)/g)]
    .filter((file) => isBuiltIn && typeof file === "string").map((file) => path.resolve(directory, file));
  const outside = files
    .filter((file) => ![directory, worktree].some((top) => top !== "/" && `${file}/`.startsWith(`${top}/`)))
    .flatMap((file) => deciding("external_directory", [`${path.dirname(file)}/*`, `${file}/*`]));
  if (name === "bash") return [...named(name), ...outside];
  if (name === "edit" || name === "read")
    return [...files.flatMap((file) => deciding(name, [file, path.relative(worktree, file)])), ...outside];
  /** @type {Json} */
  const subjects = { glob: args.pattern, grep: args.pattern, webfetch: args.url, websearch: args.query,
    task: args.subagent_type, skill: args.name };
  return [...deciding(name, [String(subjects[name] ?? "*")]), ...outside];
}

/** @param {Json[]} parts */
function textOf(parts) {
  return parts.filter((part) => part.type === "text" && !part.synthetic && !part.ignored)
    .map((part) => part.text).join("\n");
}

/**
 * @param {Json} output a built-in tool's result, or an MCP server's
 * @param {string} text
 */
function append(output, text) {
  if (Array.isArray(output.content)) output.content.push({ type: "text", text });
  else output.output += `\n\n${text}`;
}

/** @param {{client: any, directory: string, worktree: string}} context */
const Approvd = async ({ client, directory, worktree }) => {
  /** @type {Map<string, string>} each session's outermost one */
  const roots = new Map();
  /** @type {Map<string, string>} the assistant's text that the hook has not heard */
  const said = new Map();
  /** @type {Map<string, string>} a slash command, as it was typed */
  const typed = new Map();
  /** @type {Set<string>} */
  const known = new Set();
  /** @type {Set<string>} */
  const running = new Set();
  /** @type {string[]} the MCP servers, as the names of their tools start */
  let servers = [];
  /** @type {Map<string, Rule[]>} each agent's permission rules; under "", those of all */
  const permissions = new Map();
  /** @type {Map<string, string>} each session's agent */
  const agents = new Map();

  /**
   * @param {string} id
   * @returns {Promise<string>}
   */
  async function rootOf(id) {
    let root = roots.get(id);
    if (!root) {
      const parent = (await client.session.get({ path: { id } })).data.parentID;
      root = parent ? await rootOf(parent) : id;
      roots.set(id, root);
    }
    return root;
  }

  /**
   * @param {string} name
   * @param {string} id
   * @param {Json} fields
   */
  async function send(name, id, fields) {
    const root = await rootOf(id);
    const text = said.get(id);
    said.delete(id);
    const reply = await callHook({ hook_event_name: name, session_id: root, cwd: directory,
      agent_id: root === id ? undefined : id, last_assistant_message: text, ...fields });
    const message = reply.systemMessage ?? reply.stopReason;
    if (message) quietly(client.tui.showToast({ body: { message, variant: "warning", duration: 15000 } }));
    return reply;
  }

  /**
   * @param {Json} reply
   * @param {string} id
   */
  async function obeyStop(reply, id) {
    if (reply.continue === false) await client.session.abort({ path: { id: await rootOf(id) } });
  }

  /** @param {string} id */
  async function historyOf(id) {
    if (known.has(id)) return undefined;
    known.add(id);
    /** @type {Json[]} */
    const messages = (await client.session.messages({ path: { id } })).data ?? [];
    return messages.filter(({ info }) => info.summary !== true)
      .map(({ info, parts }) => ({ [info.role]: textOf(parts) }));
  }

  /**
   * @param {Json} input
   * @param {Json} output
   */
  async function beforeTool({ tool, sessionID, callID }, { args }) {
    const rules = permissions.get(agents.get(sessionID) ?? "") ?? permissions.get("") ?? [];
    const reply = await askHook(send("PreToolUse", sessionID, { tool_name: tool, tool_use_id: callID,
      tool_input: args, mcp_servers: servers, ask_rules: askRulesFor(rules, tool, args ?? {}, { directory, worktree }) }));
    if (reply.refusal) {
      await obeyStop(reply, sessionID);
      throw new Error(reply.refusal);
    }
    Object.assign(args, reply.hookSpecificOutput?.updatedInput);
    running.add(callID);
  }

  /**
   * @param {Json} input
   * @param {Json} output
   */
  async function afterTool({ tool, sessionID, callID, args }, output) {
    running.delete(callID);
    const reply = await quietly(send("PostToolUse", sessionID, {
      tool_name: tool, tool_use_id: callID, tool_input: args,
      tool_response: { content: output?.content ?? output?.output, answers: output?.metadata?.answers } }));
    const text = reply.hookSpecificOutput?.additionalContext;
    if (text && output) append(output, text);
    await obeyStop(reply, sessionID);
  }

  /** @type {string[]} what the hook had to say when there was no result to add it to */
  const untold = [];

  /** @param {{event: Json}} argument */
  async function onEvent({ event: { type, properties } }) {
    const part = properties?.part;
    if (type === "session.idle" && (await rootOf(properties.sessionID)) === properties.sessionID)
      await quietly(send("Stop", properties.sessionID, { stop_hook_active: true }));
    if (part?.state?.status === "error" && running.delete(part.callID)) {
      failure = quietly(send("PostToolUseFailure", part.sessionID,
        { tool_name: part.tool, tool_use_id: part.callID, error: part.state.error }));
      const text = (await failure).hookSpecificOutput?.additionalContext;
      if (text) untold.push(text);
    }
  }

  /** @type {Promise<Json>} */
  let failure = Promise.resolve({});
  // Under `approvd run`, the plugin that the run brings does the work of an installed one.
  if (!INJECTED && process.env.OPENCODE_CONFIG_CONTENT?.includes("/approvd/agents/opencode-")) return {};
  const start = await quietly(callHook({ hook_event_name: "SessionStart", session_id: "", cwd: directory }));
  const briefing = start.hookSpecificOutput?.additionalContext;

  return {
    event: onEvent,
    "tool.execute.before": beforeTool,
    "tool.execute.after": afterTool,

    /** @param {Json} config */
    async config(config) {
      servers = Object.keys(config.mcp ?? {}).map((name) => name.replace(/[^\w-]/g, "_"));
      if (SHADOW) return;
      for (const [name, agent] of Object.entries(INJECTED ? { "": {}, ...config.agent } : {}))
        permissions.set(name, [...listRules(config.permission), ...listRules(agent.permission)]);
      const rules = withoutAsking(config.permission ?? {});
      if (INJECTED) delete rules["**"];
      config.permission = { external_directory: "allow", ...rules };
      for (const agent of Object.values(config.agent ?? {})) agent.permission &&= withoutAsking(agent.permission);
    },

    /** @param {Json} input */
    async "command.execute.before"({ command, sessionID, arguments: rest }) {
      typed.set(sessionID, `/${command} ${rest}`);
    },

    /**
     * @param {Json} input
     * @param {Json} output
     */
    async "chat.message"({ sessionID }, { message, parts }) {
      agents.set(sessionID, message.agent);
      const prompt = typed.get(sessionID) ?? textOf(parts);
      typed.delete(sessionID);
      if (prompt && (await rootOf(sessionID)) === sessionID)
        await quietly(send("UserPromptSubmit", sessionID, { prompt, history: await historyOf(sessionID) }));
    },

    /**
     * @param {Json} input
     * @param {Json} output
     */
    async "experimental.text.complete"({ sessionID }, { text }) {
      said.set(sessionID, [said.get(sessionID), text].filter(Boolean).join("\n"));
    },

    /**
     * @param {Json} _input
     * @param {Json} output
     */
    async "experimental.chat.system.transform"(_input, { system }) {
      await failure;
      system.push(...[briefing, ...untold.splice(0)].filter(Boolean));
    },
  };
};

/**
 * OpenCode 2 calls this and not the hooks above. Without it, an upgrade would go unguarded.
 * @param {Json} context
 */
async function refuseEveryTool({ tool }) {
  if (SHADOW) return;
  await tool.hook("execute.before", () => {
    throw new Error("approvd cannot guard this version of OpenCode, so it refuses every tool. Install " +
      "OpenCode 1, or go on unguarded with `approvd integrations remove opencode`.");
  });
}

export default { id: "approvd", server: Approvd, setup: refuseEveryTool };
