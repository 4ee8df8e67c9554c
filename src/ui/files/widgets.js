// The small parts that views are made of.

import {now} from "./api.js";
import {h} from "./dom.js";
import * as format from "./format.js";
import {href, hrefWith} from "./route.js";

/** @typedef {import("./dom.js").Content} Content */
/** @typedef {"good" | "busy" | "warn" | "bad" | "idle"} Tone */

const ICONS = {
  search: "M11 11l3.5 3.5M12.5 7a5.5 5.5 0 1 1-11 0 5.5 5.5 0 0 1 11 0z",
  theme: "M8 1.5a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13v13M8 5l5.5 0M8 8h6.5M8 11h5.5",
  keys: "M1.5 4h13v8h-13zM4 6.5h.1M6.7 6.5h.1M9.3 6.5h.1M12 6.5h.1M5 9.5h6",
  outside: "M9.5 2.5h4v4M13.5 2.5l-6 6M11.5 9.5v4h-9v-9h4",
  download: "M8 2v8.5M4.5 7L8 10.5 11.5 7M2.5 13.5h11",
  good: "M5 8.2l2 2 4-4.4M14.5 8a6.5 6.5 0 1 1-13 0 6.5 6.5 0 0 1 13 0z",
  busy: "M8 4.5V8l2.5 1.5M14.5 8a6.5 6.5 0 1 1-13 0 6.5 6.5 0 0 1 13 0z",
  warn: "M8 6.5v3M8 11.5v.1M8 2l6.5 11.5h-13z",
  bad: "M5.7 5.7l4.6 4.6m0-4.6l-4.6 4.6M14.5 8a6.5 6.5 0 1 1-13 0 6.5 6.5 0 0 1 13 0z",
  idle: "M8 7.5V11M8 5v.1M14.5 8a6.5 6.5 0 1 1-13 0 6.5 6.5 0 0 1 13 0z",
};

/** @param {keyof typeof ICONS} name */
export function icon(name) {
  return h("svg.icon", {viewBox: "0 0 16 16", "aria-hidden": "true"}, h("path", {d: ICONS[name]}));
}

/** @type {Record<string, Tone>} */
const TONES = {
  ALIVE: "good",
  FINISHED: "good",
  RUNNING: "busy",
  LAUNCHING: "busy",
  SUBMITTED: "warn",
  WAITING: "warn",
  RELAUNCHING: "warn",
  DECOMMISSIONED: "warn",
  UNKNOWN: "warn",
  FAILED: "bad",
  ERROR: "bad",
  DEAD: "bad",
  LOST: "bad",
};

/** @param {string} state */
export function toneOf(state) {
  return TONES[state] ?? "idle";
}

/** @param {string} state @param {string} [label] @param {Tone} [tone] */
export function badge(state, label, tone = toneOf(state)) {
  const text = label ?? format.capitalized(state === "SUBMITTED" ? "waiting" : state.toLowerCase());
  return h("span.badge", {class: tone, title: state}, text);
}

/** @param {WorkerView} worker */
export function workerBadge(worker) {
  if (worker.state === "DECOMMISSIONED") {
    return badge(worker.state, worker.safe_to_remove ? "Drained" : "Draining");
  }
  if (worker.state === "UNKNOWN") return badge(worker.state, "Disconnected");
  return worker.unfit_reason ? badge(worker.state, "Unfit", "warn") : badge(worker.state);
}

/** @param {Subject} subject @param {string} id @param {Content} [label] */
export function linkTo(subject, id, label) {
  return h("a", {href: href([subject, id]), class: label ? null : "id"}, label || id);
}

/**
 * A page of another program's, which gets no hold on ours.
 * @param {string} url
 * @param {string} label
 */
export function outsideLink(url, label) {
  return h("a.button", {href: url, target: "_blank", rel: "noopener"}, label, icon("outside"));
}

/** @param {string} title @param {Content} aside @param {...Content} content */
export function card(title, aside, ...content) {
  return h(
    "section.card",
    {key: title, "aria-label": title},
    h("header", null, h("h2", null, title), aside),
    content,
  );
}

/** @param {Tone} tone @param {string} title @param {...Content} content */
export function callout(tone, title, ...content) {
  return h(
    "section.callout",
    {class: tone},
    icon(tone),
    h("div", null, h("h2", null, title), content),
  );
}

/**
 * What is shown where there is nothing.
 * @param {string} title
 * @param {...Content} advice
 */
export function empty(title, ...advice) {
  return h("div.empty", null, h("strong", null, title), advice);
}

/** @param {string} text */
export function command(text) {
  return h("code.command", null, text);
}

/**
 * In place of a document that has not come.
 * @param {import("./api.js").ApiError | null} error
 */
export function pending(error) {
  if (!error) return h("div.loading", {role: "status", "aria-label": "Loading"});
  const title =
    error.status === 404 ? "Not found" : error.isRefusal ? "Not allowed" : "Not available";
  return empty(title, h("p", null, format.sentence(error.message)));
}

/**
 * @param {string} title
 * @param {[string, string] | null} parent its label and URL
 * @param {Content} [beside]
 * @param {Content} [actions]
 */
export function heading(title, parent, beside, actions) {
  return h(
    "div.heading",
    null,
    parent && h("a.parent", {href: parent[1], "data-key": "u"}, parent[0]),
    h("div.title", null, h("h1", {title}, title), beside),
    h("div.actions", null, actions),
  );
}

/**
 * Those without a value are left out.
 * @param {[string, Content][]} entries
 */
export function facts(entries) {
  return h(
    "dl.facts",
    null,
    entries.map(
      ([name, value]) =>
        (value || value === 0) && h("div", {key: name}, h("dt", null, name), h("dd", null, value)),
    ),
  );
}

/** @param {number} part @param {number} whole @param {string} [colour] a class */
export function bar(part, whole, colour) {
  const width = `${whole > 0 ? Math.min((100 * part) / whole, 100) : 0}%`;
  return h("div.bar", {"aria-hidden": "true"}, h("i", {class: colour, style: {width}}));
}

/** @param {number} part @param {number} whole @param {(amount: number) => string} [word] */
export function meter(part, whole, word = format.number) {
  return h(
    "div.meter",
    null,
    h("span", null, word(part), h("span.faint", null, ` / ${word(whole)}`)),
    bar(part, whole),
  );
}

/** @param {number | null} time */
export function ago(time) {
  if (time === null) return null;
  const text = now() - time < 1000 ? "just now" : `${format.duration(now() - time)} ago`;
  return h("time", {title: format.stamp(time)}, text);
}

/**
 * How long it ran, or has run.
 * @param {{start_time_ms: number | null, end_time_ms: number | null}} run
 */
export function runTime({start_time_ms: start, end_time_ms: end}) {
  return start === null ? null : format.duration((end ?? now()) - start);
}

/**
 * Links that set one of the view's choices.
 * @param {string} name @param {string} chosen
 * @param {[string, Content][]} options values and labels
 * @param {import("./api.js").Query} [resets]
 */
export function segments(name, chosen, options, resets = {}) {
  return h(
    "div.segments",
    {role: "group", "aria-label": name},
    options.map(([value, label]) =>
      h(
        "a",
        {href: hrefWith({...resets, [name]: value}), "aria-current": value === chosen && "true"},
        label,
      ),
    ),
  );
}

/**
 * What is inside a box of the class "search". The key "/" leads to it.
 * @param {string} label
 * @param {import("./dom.js").Props} [props] of the input
 */
export function searchField(label, props) {
  const fixed = {name: "q", type: "search", placeholder: label, "aria-label": label};
  return [icon("search"), h("input", {...fixed, "data-key": "/", ...props})];
}

const COLOURS = 8;
/** @type {Record<string, Map<string, number>>} */
const colours = {user: new Map(), queue: new Map()};

/**
 * The class that colours a user or queue, the same in every view.
 * @param {"user" | "queue"} kind
 * @param {string | null} name null for "the others"
 */
export function colourOf(kind, name) {
  if (name === null) return "idle";
  if (!colours[kind].has(name)) colours[kind].set(name, colours[kind].size % COLOURS);
  return `c${colours[kind].get(name)}`;
}

/** @param {string} colour @param {...Content} label */
export function swatch(colour, ...label) {
  return h("span.swatch", null, h("i", {class: colour}), h("span", null, label));
}
