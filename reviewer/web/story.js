/** One review's whole story. */

import { get, Refusal } from "./api.js";
import { address, badge, byId, el, wholeAction } from "./view.js";
import { answerButtons } from "./waiting.js";

/** @typedef {import("./api.js").Review & Record<string, any>} Story */

/** @param {string} title @param {...import("./view.js").Child} children */
function card(title, ...children) {
  return el("section", { class: "card" }, el("h2", {}, title), ...children);
}

/** @param {unknown[][]} pairs Those with no value are left out. */
function facts(pairs) {
  return el("dl", { class: "facts" }, ...pairs.filter(([, value]) => value).flatMap(
    ([name, value]) => [el("dt", {}, String(name)), el("dd", {}, String(value))]));
}

/** @param {string} title @param {...string} texts */
function folded(title, ...texts) {
  return el("details", { class: "card" }, el("summary", {}, title),
    ...texts.map((text) => el("pre", {}, text)));
}

/** @param {Story} story */
function verdictFacts(story) {
  const { usage } = story;
  return facts([
    ["Reason", story.reason], ["Decider", story.decider], ["Risk", story.risk],
    ["Authorization", story.authorization], ["Rule", story.rule], ["Model", story.model],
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
    ["Time", new Date(story.time).toLocaleString()], ["Subject", story.subject],
    ["Agent", story.agent], ["Repository", story.repository], ["Machine", story.machine],
    ["Thread", story.thread], ["Turn", story.turn], ["Id", story.id], ["Policy", story.policy],
  ]);
}

/** @param {Story} story */
function parts(story) {
  const record = story.record ?? {};
  const entries = [...story.entries ?? [], ...record.context ?? []];
  /** @type {{model: string, ms: number, error?: string}[]} */
  const tries = story.tries ?? [];
  return [
    el("a", { href: address({ review: "" }) }, "← All reviews"),
    el("h1", { tabindex: "-1" }, `Review ${story.id.slice(0, 8)}`, badge(story)),
    card("Action", wholeAction(story),
      record.justification && el("p", {}, `The agent's reason: ${record.justification}`),
      answerButtons(story)),
    el("div", { class: "pair" }, card("Verdict", verdictFacts(story)),
      card("Origin", originFacts(story))),
    entries.length > 0 && card("Thread", facts(entries.map(({ role, text }) => [role, text]))),
    tries.length > 0 && card("Model calls", facts(tries.map(
      ({ model, ms, error }) => [model, `${error ?? "answered"} (${ms} ms)`]))),
    record.evidence && folded("Evidence", JSON.stringify(record.evidence, null, 2)),
    story.prompt && folded("Prompt", story.prompt.instructions, story.prompt.text),
  ];
}

/** @param {string} id @returns {Promise<() => void>} What draws it. */
export async function loadStory(id) {
  const story = await get("audit/story", { id }).catch(async (error) => {
    if (!(error instanceof Refusal && error.status === 403)) throw error;
    return (await get("inbox", { id })).review; // an approver may see less of it
  });
  return () => byId("story").replaceChildren(el("div", {}, ...parts(story)));
}
