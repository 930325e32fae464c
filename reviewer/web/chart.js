/** Refusals by day, as stacked bars. */

import { el, fill } from "./view.js";

/** @typedef {import("./api.js").Counts} Counts */

const WIDTH = 640, HEIGHT = 215, LEFT = 40, TOP = 10, BOTTOM = 24;
const MAX_DAYS = 366, MAX_LABELS = 8;

/**
 * @param {string} tag @param {Record<string, string | number>} attributes
 * @param {...import("./view.js").Child} children
 */
function shape(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Every day from the first with a review to the last, so that a quiet one shows as a gap.
 * @param {Counts[]} groups
 */
function everyDay(groups) {
  const known = new Map(groups.map((group) => [group.key ?? "", group]));
  const keys = [...known.keys()].sort();
  const days = [];
  for (let time = Date.parse(keys[keys.length - 1]);
    time >= Date.parse(keys[0]) && days.length < MAX_DAYS; time -= 86400000) {
    const group = known.get(new Date(time).toISOString().slice(0, 10));
    days.unshift({
      label: new Date(time).toLocaleDateString(undefined,
        { month: "short", day: "numeric", timeZone: "UTC" }),
      denied: group?.denied ?? 0,
      incomplete: group?.incomplete ?? 0,
    });
  }
  return days;
}

/** @param {number} most @returns {number} A round step, of which at most four reach most. */
function gridStep(most) {
  const scale = 10 ** Math.max(0, Math.floor(Math.log10(most / 4)));
  return scale * ([1, 2, 5].find((factor) => factor * scale * 4 >= most) ?? 10);
}

/** @param {Counts[]} groups */
export function chart(groups) {
  const days = everyDay(groups);
  const most = Math.max(0, ...days.map((day) => day.denied + day.incomplete));
  if (!most) return el("p", { class: "empty" }, "Nothing was refused.");

  const step = gridStep(most), top = Math.ceil(most / step) * step;
  const slot = (WIDTH - LEFT) / days.length, width = Math.min(slot * 0.7, 44);
  /** @param {number} count */
  const y = (count) => HEIGHT - BOTTOM - count / top * (HEIGHT - BOTTOM - TOP);
  const svg = shape("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "group",
    "aria-label": "Refusals by day" });

  for (let count = 0; count <= top; count += step) {
    svg.append(shape("line", { x1: LEFT, x2: WIDTH, y1: y(count), y2: y(count) }),
      shape("text", { x: LEFT - 8, y: y(count) + 4, "text-anchor": "end" }, String(count)));
  }
  days.forEach(({ label, denied, incomplete }, index) => {
    const middle = LEFT + (index + 0.5) * slot;
    /** @param {string} kind @param {number} from @param {number} to */
    const bar = (kind, from, to) => shape("rect",
      { class: kind, x: middle - width / 2, width, y: y(to), height: y(from) - y(to) });
    svg.append(shape("g", { role: "img" },
      shape("title", {}, `${label}: ${denied} denied, ${incomplete} incomplete`),
      bar("denied", 0, denied), bar("incomplete", denied, denied + incomplete)));
    if (index % Math.ceil(days.length / MAX_LABELS) === 0) {
      svg.append(shape("text", { x: Math.min(middle, WIDTH - 28), y: HEIGHT - 6,
        "text-anchor": "middle" }, label));
    }
  });
  return svg;
}
