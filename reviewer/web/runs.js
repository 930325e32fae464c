/** This machine's runs: the list, one run's report, and its diff. Only `audit web` has them. */

import { getLocal } from "./api.js";
import { byId, el, facts, moment, notify } from "./view.js";

/**
 * @typedef {object} Run
 * @property {string} id
 * @property {string} time
 * @property {string} folder
 * @property {string} status
 * @property {string} [agent]
 * @property {string} [command]
 * @property {string} [prompt]
 * @property {string} [expired]
 * @property {number} [exit_status]
 * @property {number} files_changed
 * @property {number} other_files_changed
 * @property {number} refusals
 * @property {number} model_calls
 * @property {number} input_tokens
 * @property {number} output_tokens
 */
/** @typedef {{path?: string, change: string, files?: number}} Change */
/** @typedef {{id?: string, action: string, reason: string, decided: boolean}} Refusal */
/** @typedef {{files_changed: number, other_files_changed: number, changes: Change[]}} Changed */
/** @typedef {Changed & {step: number, label?: string, prompt?: string, refusals: number,
 *   refused: Refusal[]}} Step */
/**
 * @typedef {Run & Changed & {steps: Step[], step_count: number, other_changes: Change[], losses: number,
 *   lost: {path: string, reason: string}[], notes: string[], next: {command: string, purpose: string}[]}} Report
 */

/** @type {Record<string, string>} */
const TONES = { done: "allowed", failed: "denied", killed: "denied", live: "pending" };

/** @param {Run} run */
function statusBadge({ status, exit_status }) {
  return el("span", { class: `badge ${TONES[status] ?? "incomplete"}` },
    status === "failed" ? `exit ${exit_status}` : status);
}

/** @param {number | undefined} number Unknown once a run has expired. @param {string} noun */
function count(number, noun) {
  if (number === undefined) return "";
  return `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {Run} run */
function row(run) {
  return el("tr", {},
    el("td", { class: "dim" }, moment(run.time)),
    el("td", {}, statusBadge(run)),
    el("td", { class: "what" },
      el("a", { href: `?report=${run.id}` }, el("code", {}, run.prompt ?? run.command ?? run.id)),
      el("span", { class: "dim" }, [run.agent, run.folder].filter(Boolean).join(" · "))),
    el("td", {}, count(run.files_changed, "file")),
    el("td", {}, count(run.refusals, "refusal")),
    el("td", {}, count(run.model_calls, "call")));
}

/** @param {{runs: Run[], more: boolean}} list */
function listParts({ runs, more }) {
  const titles = ["Time", "Status", "Prompt and folder", "Changed", "Refused", "Model"];
  return [
    el("h1", { tabindex: "-1" }, "Runs"),
    el("section", { class: "card flush" },
      el("table", {}, el("thead", {}, el("tr", {}, ...titles.map((title) => el("th", {}, title)))),
        el("tbody", {}, ...runs.map(row))),
      !runs.length && el("p", { class: "empty" }, "No run is on record yet."),
      more && el("p", { class: "empty" }, "These are the latest. approvd runs --all --limit N lists more.")),
  ];
}

/** @param {string} title @param {...import("./view.js").Child} children */
function card(title, ...children) {
  return el("section", { class: "card" }, el("h2", {}, title), ...children);
}

/** @param {Change[]} changes @param {number} [others] How many are in .git and temporary folders. */
function changeList(changes, others) {
  return el("div", { class: "changes" }, facts(changes.map(({ change, path, files }) =>
    [change, !files ? path : path ? `${path} (${count(files, "file")})` : `(${files.toLocaleString()} more)`])),
  !!others && el("p", { class: "dim" }, `${count(others, "file")} in .git and temporary folders`));
}

/** @param {Refusal} refusal */
function refusalLine({ id, action, reason, decided }) {
  return el("p", {},
    el("span", { class: `badge ${decided ? "denied" : "incomplete"}` }, decided ? "denied" : "not reviewed"),
    " ", id ? el("a", { href: `?${new URLSearchParams({ review: id })}` }, action) : action,
    " ", el("span", { class: "dim" }, reason));
}

/** @param {Step} step */
function stepItem(step) {
  return el("li", { value: String(step.step) }, step.prompt && el("blockquote", {}, step.prompt),
    el("code", {}, step.label ?? "(outside any step)"),
    changeList(step.changes, step.other_files_changed),
    ...step.refused.map(refusalLine), step.refusals > step.refused.length &&
      el("p", { class: "dim" }, count(step.refusals - step.refused.length, "more refusal")));
}

/** @param {string} line */
function diffLine(line) {
  const tone = { "+": "allowed", "-": "denied", "@": "pending" }[line[0]];
  return el("span", tone ? { class: tone } : {}, `${line}\n`);
}

/** @param {{files: {header: string, text: string}[], cut: boolean, notes?: string}} diff */
function diffParts({ files, cut, notes }) {
  return [
    ...notes ? [el("pre", {}, notes)] : [],
    ...files.map(({ header, text }) => el("details", { open: "" }, el("summary", {}, header),
      el("pre", {}, ...text.replace(/\n$/, "").split("\n").map(diffLine)))),
    el("p", { class: "dim" }, cut ? "The rest is too long for this page; approvd diff prints it."
      : files.length ? "Secrets are masked here; approvd diff prints the patch as it is." : "There is no difference to show."),
  ];
}

/** @param {string} id A diff is made only on request, since that reads each changed file. */
function diffCard(id) {
  const button = el("button", {}, "Show the diff");
  const holder = el("div", { class: "diff", tabindex: "-1" }, button);
  button.onclick = () => getLocal(`runs/${id}/diff`).then((diff) => {
    holder.replaceChildren(...diffParts(diff));
    holder.focus({ preventScroll: true });
  }, notify);
  return card("Diff", holder);
}

/** @param {Report} report */
function reportParts(report) {
  const hidden = report.step_count - report.steps.filter(({ step }) => step).length;
  const changed = report.files_changed + report.other_files_changed > 0;
  return [
    el("a", { href: "?report=" }, "← All runs"),
    el("h1", { tabindex: "-1" }, `Run ${report.id.slice(0, 8)}`, statusBadge(report)),
    el("div", { class: "pair" },
      card("Run", facts([
        ["Prompt", report.prompt], ["Command", report.command], ["Agent", report.agent],
        ["Folder", report.folder], ["Time", moment(report.time)],
        ["Model", !report.expired && `${count(report.model_calls, "call")}, ${count(report.input_tokens + report.output_tokens, "token")}`],
        ["Reviews", el("a", { href: `?run=${report.id}&since=365d` }, "In the audit")],
      ]), ...report.notes.map((note) => el("p", {}, note))),
      report.next.length > 0 && card("Next", ...report.next.map(({ command, purpose }) =>
        el("p", {}, el("code", {}, command), el("br", {}), el("span", { class: "dim" }, purpose))))),
    report.losses > 0 && card(`${count(report.losses, "file")} could not be kept`,
      ...report.lost.map(({ path, reason }) => el("p", {}, el("code", {}, path), `: ${reason}`))),
    changed && card(`${count(report.files_changed, "file")} changed`, changeList(report.changes)),
    report.other_files_changed > 0 && card("In .git and temporary folders", changeList(report.other_changes)),
    changed && diffCard(report.id),
    report.steps.length > 0 && card("Steps", el("ol", { class: "steps" }, ...report.steps.map(stepItem)),
      hidden > 0 && el("p", { class: "dim" }, `approvd runs --all ${report.id.slice(0, 8)} has the other ${count(hidden, "step")}.`)),
  ];
}

/** @param {string} id "" for the list. @returns {Promise<() => void>} What draws it. */
export async function loadRuns(id) {
  const parts = id ? reportParts(await getLocal(`runs/${encodeURIComponent(id)}`))
    : listParts(await getLocal("runs"));
  return () => byId("runs").replaceChildren(el("div", {}, ...parts));
}
