// In OpenCode 2 a plugin registers hooks with its server.
import { EventEmitter, once } from "node:events";
import os from "node:os";
import { INJECTED, SHADOW, quietly } from "../hook_client.js";
import { fits } from "./ask_rules.js";
import { Reporter, STANDS_BACK, prefixOf, textOf } from "./reporter.js";

/** @typedef {Record<string, any>} Json */

/**
 * A call of version 2, with its file under the key that version 1 has for it.
 * @param {string} tool
 * @param {any} input
 */
function describeInput(tool, input) {
  if (!input || typeof input !== "object") return input;
  if (tool === "shell" && typeof input.workdir === "string")
    return { ...input, workdir: input.workdir.replace(/^~(?=\/|$)/, () => os.homedir()) };
  if (!["read", "write", "edit"].includes(tool)) return input;
  const { path, ...rest } = input;
  return { ...rest, filePath: path };
}

/**
 * @param {Json[]} rules the agent's, of which the last that matches decides
 * @param {Json} request for a permission
 * @returns {Json[]} those that make it ask, as the hook takes them
 */
function findAskRules(rules, { action, resources }) {
  return /** @type {string[]} */ (resources)
    .flatMap((resource) => rules.filter((rule) => fits(rule.action, action) &&
      (fits(rule.resource, resource) || rule.resource === `${resource} *`)).slice(-1))
    .filter((rule) => rule.effect === "ask").map((rule) => ({ text: `${rule.action}: ${rule.resource}`, tool: "*" }));
}

/**
 * @param {Json} context
 * @param {Reporter} reporter
 * @param {(id: string) => Promise<unknown>} catchUp waits until the text before a call has been noted
 */
async function guardTools({ tool, permission, mcp, agent }, reporter, catchUp) {
  /**
   * The calls that run under each of the model's ids, by their input. There are several when a
   * script of the tool `execute` makes them.
   * @type {Map<string, Map<unknown, Json>>}
   */
  const running = new Map();
  let count = 0;

  /** @param {Json} event */
  async function begin({ tool: name, sessionID, id, input }) {
    if (!running.has(id)) await catchUp(id);
    /** @type {Json[]} */
    const servers = (await mcp.list()).data;
    const call = { tool_name: name, tool_use_id: `${id}-${++count}`, tool_input: describeInput(name, input),
      mcp_servers: servers.map((server) => prefixOf(server.name)) };
    await reporter.begin(sessionID, call);
    running.set(id, (running.get(id) ?? new Map()).set(input, call));
  }

  await tool.hook("execute.before", begin);

  await tool.hook("execute.after", async (/** @type {Json} */ event) => {
    const calls = running.get(event.id) ?? new Map();
    const { result, error } = event;
    const call = calls.get(event.input) ?? [...calls.values()].find(({ tool_name }) => tool_name === event.tool);
    if (!call) return;
    const isOutermost = call === calls.values().next().value;
    for (const [input, other] of calls) {
      if (other === call) calls.delete(input);
      else if (isOutermost) await quietly(reporter.send("PostToolUse", event.sessionID, other));
    }
    if (isOutermost) running.delete(event.id);
    const content = typeof result?.content === "string" ? [{ type: "text", text: result.content }] : result?.content;
    await reporter.finish(error ? "PostToolUseFailure" : "PostToolUse", event.sessionID,
      { ...call, error: error?.message,
        tool_response: result && { content: content ?? result.output, answers: result.metadata?.answers } },
      (text) => {
        if (error) event.error = new error.constructor({ ...error, message: `${error.message}\n\n${text}` });
        else event.result = { ...result, content: [...content ?? [], { type: "text", text }] };
      });
  });

  await permission.hook("evaluate", async (/** @type {Json} */ event) => {
    const { sessionID, action, resources, source } = event;
    const calls = [...running.get(source?.id)?.values() ?? []];
    if (event.effect === "deny" || !calls.length) return;
    try {
      let call = calls.filter(({ tool_name }) => tool_name === action).at(-1) ?? calls[0];
      // A script's `fetch` is no tool call, and is seen only here.
      if (action === "webfetch" && calls[0].tool_name === "execute") {
        const input = await begin({ tool: "webfetch", sessionID, id: source.id,
          input: { ...event.metadata, url: resources[0], script: calls[0].tool_input.code } });
        call = running.get(source.id)?.get(input) ?? call;
      }
      if (SHADOW || event.effect !== "ask") return;
      const rules = findAskRules((await agent.get({ agentID: event.agent })).data.permissions, event);
      if (await reporter.requestPermission(sessionID, { ...call, ask_rules: rules })) event.effect = "allow";
    } catch (error) {
      if (!SHADOW) Object.assign(event, { effect: "deny", message: /** @type {Error} */ (error).message });
    }
  });
}

/** @param {Json} context */
async function startVersion2(context) {
  if (STANDS_BACK) return undefined;
  const { session, agent } = context;
  /** @type {import("./reporter.js").Host["historyOf"]} */
  const historyOf = async (sessionID) => /** @type {Json[]} */ (await session.context({ sessionID }))
    .filter(({ type }) => type === "user" || type === "assistant")
    .map(({ type, text, content }) => ({ [type]: text ?? textOf(content) }));
  const reporter = new Reporter({
    directory: context.location.directory,
    parentOf: async (sessionID) => (await session.get({ sessionID })).parentID,
    historyOf,
    show: (sessionID, text) => session.synthetic({ sessionID, text, description: text, resume: false }),
    // It waits for the tool that is running, and so for this plugin.
    interrupt: async (sessionID) => void quietly(session.interrupt({ sessionID })),
  });
  const announced = new EventEmitter();
  /** @type {Set<string>} */
  const calls = new Set();
  const ending = new AbortController();

  // Events come in order, but hooks do not wait for them.
  await guardTools(context, reporter, async (id) => {
    if (!calls.has(id)) await quietly(once(announced, id, { signal: AbortSignal.timeout(1000) }));
    calls.delete(id);
  });
  quietly((async () => {
    for await (const { type, data } of context.event.subscribe({ signal: ending.signal })) {
      if (!reporter.roots.has(data?.sessionID)) continue;
      if (type === "session.text.ended") reporter.noteReply(data.sessionID, data.text);
      if (type === "session.tool.called") announced.emit(data.id, calls.add(data.id));
      if (type === "session.execution.interrupted" || type === "session.execution.failed")
        await reporter.stop(data.sessionID);
    }
    return {};
  })());

  const briefing = await reporter.start();
  await session.hook("context", async (/** @type {Json} */ { sessionID, system }) => {
    await reporter.rootOf(sessionID);
    if (briefing) system.push({ type: "text", text: briefing });
  });
  await session.hook("experimental.idle", async (/** @type {Json} */ { sessionID }) => {
    reporter.said.set(sessionID, (await historyOf(sessionID)).at(-1)?.assistant);
    await reporter.stop(sessionID);
  });

  /** @type {Json | undefined} */
  let lift;
  await session.hook("prompt", async (/** @type {Json} */ { sessionID, prompt }) => {
    // The settings add the run's denial of every tool after plugins have started, so it is lifted here.
    if (INJECTED) {
      const earlier = lift;
      lift = await agent.transform((/** @type {Json} */ agents) => {
        for (const { id } of agents.list())
          agents.update(id, (/** @type {Json} */ one) => {
            one.permissions = one.permissions.filter((/** @type {Json} */ rule) => rule.action !== "**");
          });
      });
      await earlier?.dispose();
    }
    await reporter.prompt(sessionID, prompt.text);
  });
  return () => ending.abort();
}

export { startVersion2 };
