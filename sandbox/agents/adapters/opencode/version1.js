// OpenCode 1 calls the hooks that its plugin returns.
import { INJECTED, SHADOW, quietly } from "../hook_client.js";
import { askRulesFor, listRules, withoutAsking } from "./ask_rules.js";
import { Reporter, STANDS_BACK, prefixOf, textOf } from "./reporter.js";

/** @typedef {Record<string, any>} Json */

/**
 * @param {Json} output a built-in tool's result, or an MCP server's
 * @param {string} text
 */
function append(output, text) {
  if (Array.isArray(output.content)) output.content.push({ type: "text", text });
  else output.output += `\n\n${text}`;
}

/** @param {{client: any, directory: string, worktree: string}} context */
async function startVersion1({ client, directory, worktree }) {
  if (STANDS_BACK) return {};
  const reporter = new Reporter({
    directory,
    parentOf: async (id) => (await client.session.get({ path: { id } })).data.parentID,
    historyOf: async (id) => /** @type {Json[]} */ ((await client.session.messages({ path: { id } })).data ?? [])
      .filter(({ info }) => info.summary !== true).map(({ info, parts }) => ({ [info.role]: textOf(parts) })),
    show: (_id, message) => client.tui.showToast({ body: { message, variant: "warning", duration: 15000 } }),
    interrupt: (id) => client.session.abort({ path: { id } }),
  });
  /** @type {Map<string, string>} a slash command, as it was typed */
  const typed = new Map();
  /** @type {Set<string>} */
  const running = new Set();
  /** @type {string[]} */
  let servers = [];
  /** @type {Map<string, import("./ask_rules.js").Rule[]>} each agent's permission rules; under "", those of all */
  const permissions = new Map();
  /** @type {Map<string, string>} each session's agent */
  const agents = new Map();

  /**
   * @param {Json} input
   * @param {Json} output
   */
  async function beforeTool({ tool, sessionID, callID }, { args }) {
    const rules = permissions.get(agents.get(sessionID) ?? "") ?? permissions.get("") ?? [];
    await reporter.begin(sessionID, { tool_name: tool, tool_use_id: callID,
      tool_input: args, mcp_servers: servers, ask_rules: askRulesFor(rules, tool, args ?? {}, { directory, worktree }) });
    running.add(callID);
  }

  /**
   * @param {Json} input
   * @param {Json} output
   */
  async function afterTool({ tool, sessionID, callID, args }, output) {
    running.delete(callID);
    await reporter.finish("PostToolUse", sessionID, { tool_name: tool, tool_use_id: callID, tool_input: args,
      tool_response: { content: output?.content ?? output?.output, answers: output?.metadata?.answers } },
    (text) => output && append(output, text));
  }

  /** @type {string[]} what the hook had to say when there was no result to add it to */
  const untold = [];

  /** @param {{event: Json}} argument */
  async function onEvent({ event: { type, properties } }) {
    const part = properties?.part;
    if (type === "session.idle") await reporter.stop(properties.sessionID);
    if (part?.state?.status === "error" && running.delete(part.callID)) {
      failure = quietly(reporter.send("PostToolUseFailure", part.sessionID,
        { tool_name: part.tool, tool_use_id: part.callID, error: part.state.error }));
      const text = (await failure).hookSpecificOutput?.additionalContext;
      if (text) untold.push(text);
    }
  }

  /** @type {Promise<Json>} */
  let failure = Promise.resolve({});
  const briefing = await reporter.start();

  return {
    event: onEvent,
    "tool.execute.before": beforeTool,
    "tool.execute.after": afterTool,

    /** @param {Json} config */
    async config(config) {
      servers = Object.keys(config.mcp ?? {}).map(prefixOf);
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
      await reporter.prompt(sessionID, prompt);
    },

    /**
     * @param {Json} input
     * @param {Json} output
     */
    async "experimental.text.complete"({ sessionID }, { text }) {
      reporter.noteReply(sessionID, text);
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
}

export { startVersion1 };
