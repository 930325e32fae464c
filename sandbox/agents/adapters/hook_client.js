// How an agent's plugin calls `approvd hook`. This text replaces the plugin's import of it.
import { spawn } from "node:child_process";
import { clearTimeout, setTimeout } from "node:timers";

const HOOK = { argv: ["approvd", "hook", "AGENT"], timeout: 900 };
const SHADOW = HOOK.argv.includes("--shadow");
const INJECTED = HOOK.argv.includes("--injected");

/**
 * @param {Record<string, any>} event
 * @returns {Promise<Record<string, any>>} the hook's reply; rejected if the hook fails in any way
 */
function callHook(event) {
  return new Promise((resolve, reject) => {
    const child = spawn(HOOK.argv[0], HOOK.argv.slice(1));
    // The timer of spawn() itself would keep the agent alive if the program is missing.
    const timer = setTimeout(() => child.kill("SIGKILL"), HOOK.timeout * 1000).unref();
    child.on("exit", () => clearTimeout(timer));
    const output = { stdout: "", stderr: "" };
    child.stdout.setEncoding("utf8").on("data", (/** @type {string} */ text) => (output.stdout += text));
    child.stderr.setEncoding("utf8").on("data", (/** @type {string} */ text) => (output.stderr += text));
    child.on("error", reject);
    child.on("close", (/** @type {number | null} */ status) =>
      status === 0 ? resolve(output.stdout) : reject(new Error(output.stderr || "it crashed or timed out")));
    child.stdin.on("error", () => {}).end(JSON.stringify(event));
  }).then((text) => JSON.parse(text || "{}"));
}

/**
 * For events that decide nothing. If the hook is broken, the next tool call is refused.
 * @param {Promise<Record<string, any>>} reply
 * @returns {Promise<Record<string, any>>}
 */
const quietly = (reply) => reply.catch(() => ({}));

/**
 * For the event before a tool call.
 * @param {Promise<Record<string, any>>} pending
 * @returns {Promise<Record<string, any>>} the reply, with a `refusal` if the hook denied or failed
 */
async function askHook(pending) {
  /** @type {Record<string, any>} */
  const reply = await pending.catch((error) => ({ hookSpecificOutput: { permissionDecision: "deny",
    permissionDecisionReason:
      `approvd could not review this action, so it was not done. Its hook failed: ${error.message}` } }));
  const { permissionDecision, permissionDecisionReason } = reply.hookSpecificOutput ?? {};
  return !SHADOW && permissionDecision === "deny" ? { ...reply, refusal: permissionDecisionReason } : reply;
}

export { INJECTED, SHADOW, askHook, callHook, quietly };
