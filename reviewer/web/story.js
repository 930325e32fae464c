/** One review's whole story. */

import { get, isRefusal } from "./api.js";
import { address, badge, byId, el, facts, wholeAction } from "./view.js";
import { answerButtons } from "./waiting.js";

/** @typedef {import("./api.js").Review & Record<string, any>} Story */

/** @param {string} title @param {...import("./view.js").Child} children */
function card(title, ...children) {
  return el("section", { class: "card" }, el("h2", {}, title), ...children);
}

/** @param {string} title @param {...string} texts */
function folded(title, ...texts) {
  return el("details", { class: "card" }, el("summary", {}, title),
    ...texts.map((text) => el("pre", {}, text)));
}

/** @param {string | number} time */
function wholeTime(time) {
  return new Date(time).toLocaleString(undefined,
    { dateStyle: "medium", timeStyle: "long", hourCycle: "h23" });
}

/** @param {string} filter @param {string} [value] A link to all the reviews that have it. */
function alike(filter, value) {
  return value && el("a", { href: `?${new URLSearchParams({ [filter]: value, since: "365d" })}` },
    value);
}

/** @param {{approver: string, expires_ms: number, spent_ms: number}} override */
function describeOverride({ approver, expires_ms, spent_ms }) {
  return `${approver} allowed one retry, ${
    spent_ms ? "used at" : "not used; good until"} ${wholeTime(spent_ms || expires_ms)}`;
}

/** @param {Story} story */
function verdictFacts(story) {
  const { usage } = story;
  return facts([
    ["Reason", story.reason], ["Decider", story.decider], ["Risk", story.risk],
    ["Authorization", story.authorization], ["Rule", story.rule], ["Model", story.model],
    ["Override", story.override && describeOverride(story.override)],
    ["Retry of", story.override_of &&
      el("a", { href: address({ review: story.override_of }) }, story.override_of)],
    ["Approver", story.approver], ["Window", story.interrupt && "The turn was ended"],
    ["Shadow", story.shadow && "Recorded only; the agent's own decision stood"],
    ["Took", story.latency_us && `${(story.latency_us / 1000).toFixed(1)} ms`],
    ["Tokens", usage?.input_tokens &&
      `${usage.input_tokens} in (${usage.cached_tokens} cached), ${usage.output_tokens} out`],
  ]);
}

/** @param {Story} story */
function originFacts(story) {
  return facts([
    ["Time", wholeTime(story.time)], ["Subject", alike("subject", story.subject)],
    ["Agent", alike("agent", story.agent)], ["Repository", alike("repository", story.repository)],
    ["Machine", story.machine], ["Thread", alike("thread", story.thread)], ["Turn", story.turn],
    ["Run", alike("run", story.run)],
    ["Report", story.run && !byId("pages").hidden &&
      el("a", { href: `?${new URLSearchParams({ report: story.run })}` }, "What the run did")],
    ["Mode", story.record?.run?.mode], ["Id", story.id], ["Policy", story.policy],
  ]);
}

/**
 * What the evidence marks as unknown, at any depth, each with what it is about.
 * @param {any} value @param {string} key @returns {[string, string][]}
 */
function unknowns(value, key) {
  if (typeof value !== "object" || !value) return [];
  if (Array.isArray(value)) return value.flatMap((item) => unknowns(item, key));
  const { unknown = [], ...rest } = value;
  const about = String(value.path ?? value.target ?? key);
  /** @type {[string, string][]} */
  const own = [unknown].flat().map((why) => [about, String(why)]);
  return [...own, ...Object.entries(rest).flatMap(([name, item]) => unknowns(item, name))];
}

/** @param {Story} story @param {boolean} mayAnswer */
function parts(story, mayAnswer) {
  const record = story.record ?? {};
  const entries = [...story.entries ?? [], ...record.context ?? []];
  /** @type {{model: string, ms: number, error?: string}[]} */
  const tries = story.tries ?? [];
  const unknown = unknowns(record.evidence, "command");
  return [
    el("a", { href: address({ review: "" }) }, "← All reviews"),
    el("h1", { tabindex: "-1" }, `Review ${story.id.replace(/^([0-9a-f]{8})[0-9a-f]{16,}$/, "$1")}`, badge(story)),
    card("Action", wholeAction(story),
      record.justification && el("p", {}, `The agent's reason: ${record.justification}`),
      record.privileges?.length > 0 && el("p", {}, `An allow gives: ${record.privileges.join(", ")}`),
      typeof record.evidence?.undo === "string" && el("p", {}, `Can it be undone: ${record.evidence.undo}`),
      mayAnswer && !story.override && answerButtons(story)),
    unknown.length > 0 && card("Unknown", facts(unknown)),
    el("div", { class: "pair" }, card("Verdict", verdictFacts(story)),
      card("Origin", originFacts(story))),
    entries.length > 0 && card("Thread", facts(entries.map(({ role, text }) => [role, text]))),
    tries.length > 0 && card("Model calls", facts(tries.map(
      ({ model, ms, error }) => [model, `${error ?? "answered"} (${ms} ms)`]))),
    record.evidence && folded("Evidence", JSON.stringify(record.evidence, null, 2)),
    record.run?.boundary && folded("Boundary", JSON.stringify(record.run.boundary, null, 2)),
    story.prompt && folded("Prompt", story.prompt.instructions, story.prompt.text),
  ];
}

/**
 * An auditor sees all of it, and an approver less, with the buttons.
 * @param {string} id @returns {Promise<() => void>} What draws it.
 */
export async function loadStory(id) {
  const forApprover = await get("inbox", { id }).catch((error) => {
    if (!isRefusal(error, 403)) throw error;
  });
  const story = await get("audit/story", { id }).catch((error) => {
    if (!forApprover || !isRefusal(error, 403)) throw error;
    return forApprover.review;
  });
  return () => byId("story").replaceChildren(el("div", {}, ...parts(story, !!forApprover)));
}
