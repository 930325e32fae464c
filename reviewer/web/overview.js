/** Totals, the chart, the top causes and the list, all under the filters in the page's address. */

import { get } from "./api.js";
import { chart } from "./chart.js";
import { address, badge, byId, el, moment, notify } from "./view.js";

/** @typedef {import("./api.js").Counts} Counts */
/** @typedef {import("./api.js").Review} Review */

const form = /** @type {HTMLFormElement} */ (byId("filters"));

/** @param {URLSearchParams} query Shows each filter in its field, or else as a chip. */
function showFilters(query) {
  form.reset();
  byId("chips").replaceChildren();
  for (const [name, value] of query) {
    const field = form.elements.namedItem(name);
    if (field instanceof HTMLInputElement && field.type === "checkbox") {
      field.checked = value !== "false" && value !== "0";
    } else if (field instanceof HTMLInputElement || field instanceof HTMLSelectElement) {
      field.value = value;
      if (field.value !== value) field.append(new Option(value, value, false, true));
    } else {
      byId("chips").append(el("a", { href: address({ [name]: "" }), title: "Remove this filter" },
        `${name}: ${value} ×`));
    }
  }
}

/** The address for what the form now holds. */
export function chosenAddress() {
  const chosen = [...new FormData(form)].map(([name, value]) => [name, String(value)]);
  return address({ denied: "", ...Object.fromEntries(chosen) });
}

/** @param {Counts} total */
function showTotals(total) {
  /** @type {[string, number, string][]} */
  const figures = [["Reviews", total.reviews, ""], ["Allowed", total.allowed, "allowed"],
    ["Denied", total.denied, "denied"], ["Incomplete", total.incomplete, "incomplete"],
    ["Turns ended", total.window_trips, ""]];
  byId("totals").replaceChildren(...figures.map(([name, count, tone]) =>
    el("div", { class: `card ${tone}` }, el("dt", {}, name), el("dd", {}, count.toLocaleString()))));
}

/** @param {Counts[]} groups @param {string} by */
function showCauses(groups, by) {
  const causes = groups.filter((group) => group.key).slice(0, 6);
  const most = Math.max(...causes.map((group) => group.reviews));
  const links = causes.map(({ key, reviews }) => {
    const bar = el("i", {});
    bar.style.width = `${reviews / most * 100}%`;
    return el("a", { class: "cause", href: address({ [by]: key ?? "", denied: "true" }) },
      el("code", {}, by === "rule" ? key?.split("/").pop() : key),
      el("span", {}, reviews.toLocaleString()), bar);
  });
  byId("causes").replaceChildren(
    ...(links.length ? links : [el("p", { class: "empty" }, `No refusal has a ${by}.`)]));
}

/** @param {Review} review */
function row(review) {
  return el("tr", {},
    el("td", { class: "dim" }, moment(review.time)),
    el("td", {}, badge(review)),
    el("td", { class: "what" },
      el("a", { href: address({ review: review.id }) }, el("code", {}, review.summary)),
      el("span", { class: "dim" }, review.reason)),
    el("td", {}, review.decider),
    el("td", {}, review.subject));
}

/** @param {{reviews: Review[], next: string | null}} page @param {Record<string, string>} filters */
function addPage(page, filters) {
  const more = byId("more"), rows = page.reviews.map(row);
  byId("rows").append(...rows);
  byId("no-rows").hidden = byId("rows").hasChildNodes();
  more.hidden = !page.next;
  more.onclick = () => {
    more.onclick = null;
    get("audit", { ...filters, cursor: page.next ?? "" })
      .then((older) => addPage(older, filters)[0]?.querySelector("a")?.focus(), notify);
  };
  return rows;
}

function zone() {
  const minutes = -new Date().getTimezoneOffset();
  return (minutes < 0 ? "-" : "+") + new Date(Math.abs(minutes) * 60000).toISOString().slice(11, 16);
}

/** @param {URLSearchParams} query @returns {Promise<() => void>} What draws it. */
export async function loadOverview(query) {
  const { by = "program", ...filters } = /** @type {Record<string, string>} */ (
    { since: "7d", ...Object.fromEntries(query) });
  const [page, days, causes] = await Promise.all([
    get("audit", filters),
    get("audit/stats", { ...filters, group_by: "day", zone: zone(), limit: "1000" }),
    get("audit/stats", { ...filters, group_by: by, denied: "true", limit: "7" }),
  ]);
  return () => {
    showFilters(query);
    showTotals(days.total);
    byId("chart").replaceChildren(chart(days.groups));
    showCauses(causes.groups, by);
    byId("rows").replaceChildren();
    addPage(page, filters);
  };
}
