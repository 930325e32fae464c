// The rules by which OpenCode's own settings want a person asked.
import os from "node:os";
import path from "node:path";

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

export { askRulesFor, fits, listRules, withoutAsking };
