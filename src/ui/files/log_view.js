// A log on the screen: following, scrolling, searching and downloading.

import {apiUrl} from "./api.js";
import {h} from "./dom.js";
import * as format from "./format.js";
import {keep, redraw} from "./live.js";
import {LogSearch} from "./log_search.js";
import {LogWindow, plainText} from "./log_window.js";
import {choice, choose, hrefWith, numberChoice, route} from "./route.js";
import {bar, icon, pending, searchField, segments} from "./widgets.js";

/** @typedef {import("./dom.js").Content} Content */

const NEAR_EDGE_PIXELS = 600;
const MOST_MARKS = 50;

/** @param {string} text @param {string} wanted @returns {Content} */
function marked(text, wanted) {
  if (!wanted) return text;
  const pattern = new RegExp(`(${wanted.replace(/[^\w\s]/g, "\\$&")})`, "i");
  const parts = text.split(pattern);
  return [
    parts.slice(0, 2 * MOST_MARKS).map((part, i) => (i % 2 ? h("mark", null, part) : part)),
    parts.slice(2 * MOST_MARKS).join(""),
  ];
}

/** @param {string} text */
function levelOf(text) {
  const start = text.slice(0, 160);
  if (/\b(ERROR|FATAL)\b|^(Caused by|Traceback|Exception in)|^[\w.]+(Error|Exception):/.test(start))
    return "bad";
  return /\bWARN(ING)?\b/.test(start) ? "warn" : null;
}

/** A LogWindow, and where it is scrolled to. */
class Screen {
  /** @type {number | null | undefined} */
  at = undefined; // the place in the URL, once it has been jumped to
  isSeeking = false;
  /** @type {{line: HTMLElement, top: number} | null} */
  anchor = null;
  drawn = {lines: {}, marks: "", tree: h("div")};

  /** @param {LogWindow} log */
  constructor(log) {
    this.log = log;
  }

  stop() {
    this.log.stop();
  }

  /** @param {number | null} at */
  moveTo(at) {
    if (at === this.at) return;
    this.at = at;
    this.isSeeking = at !== null;
    this.log.jump(at);
  }

  toggleFollowing() {
    if (this.log.isFollowing) {
      this.log.isFollowing = false;
    } else {
      this.at = undefined;
    }
    choose({at: null});
  }

  /**
   * How far into the log it is, from 0 to 1. A place that was jumped to counts while the window has
   * it, so that the slider stays where it is put, and its arrow keys make headway.
   */
  get share() {
    const {log, at} = this;
    if (log.isFollowing) return 1;
    if (typeof at === "number" && (this.isSeeking || (at >= log.start && at < log.end))) {
      return at / Math.max(log.size, 1);
    }
    return log.start / Math.max(log.size - (log.end - log.start), 1);
  }

  /** @param {string} wanted */
  lines(wanted) {
    const {
      log: {lines},
      at,
    } = this;
    const marks = `${at} ${wanted}`;
    if (this.drawn.lines === lines && this.drawn.marks === marks) return this.drawn.tree;
    const tree = h(
      "div.lines",
      {key: "lines"},
      lines.map(({offset, end, text}) =>
        h(
          "div",
          {
            key: offset,
            class: levelOf(text),
            "aria-current": typeof at === "number" && at >= offset && at < end && "true",
          },
          marked(text, wanted),
        ),
      ),
    );
    this.drawn = {lines, marks, tree};
    return tree;
  }

  /** @param {HTMLElement} pane */
  onScroll(pane) {
    const {log} = this;
    const below = pane.scrollHeight - pane.scrollTop - pane.clientHeight;
    if (log.isFollowing && below > 40) {
      log.isFollowing = false;
      redraw();
    }
    const lines = /** @type {HTMLElement[]} */ ([...pane.querySelectorAll(".lines > div")]);
    const line = lines.find((one) => one.offsetTop >= pane.scrollTop);
    this.anchor = line ? {line, top: line.offsetTop} : null;
    if (log.isFollowing || this.isSeeking) return;
    if (pane.scrollTop < NEAR_EDGE_PIXELS) log.extend("earlier");
    if (below < NEAR_EDGE_PIXELS) log.extend("later");
  }

  /**
   * Keeps what is being read in its place as lines come and go.
   * @param {HTMLElement} pane
   */
  onDrawn(pane) {
    const {log, anchor} = this;
    /** @type {HTMLElement | null} */
    const sought = this.isSeeking ? pane.querySelector("[aria-current]") : null;
    if (log.isFollowing) {
      pane.scrollTop = pane.scrollHeight;
    } else if (sought) {
      pane.scrollTop = sought.offsetTop - pane.clientHeight / 3;
    } else if (anchor?.line.isConnected) {
      pane.scrollTop += anchor.line.offsetTop - anchor.top;
      anchor.top = anchor.line.offsetTop;
    }
    if (!log.isBusy) this.isSeeking = false;
  }
}

/** @param {LogSearch} search @param {string} wanted @param {string} order */
function results(search, wanted, order) {
  const {matches, isRunning, isOver, error} = search;
  const found = format.count(matches.length, "line");
  const verdict = error
    ? format.sentence(error.message)
    : isRunning
      ? `Searching: ${found} in ${format.percent(search.progress, 1)}`
      : isOver
        ? `${found} in the whole log`
        : `The ${order} ${found}`;
  const at = numberChoice("at");
  return h(
    "section.results",
    {"aria-label": "Matches"},
    h(
      "header",
      null,
      h("span", {role: "status"}, verdict),
      search.mayFindMore && h("button.button", {onclick: () => search.findMore()}, "Find more"),
      segments("order", order, [
        ["newest", "Newest"],
        ["oldest", "Oldest"],
      ]),
      h("a.button", {href: hrefWith({q: null, order: null})}, "Close"),
    ),
    isRunning && bar(search.progress, 1, "busy"),
    h(
      "ul",
      null,
      matches.map(({offset, text}) =>
        h(
          "li",
          {key: offset},
          h(
            "a",
            {href: hrefWith({at: offset}), "aria-current": offset === at && "true"},
            h("span.faint", null, format.bytes(offset)),
            h("span", null, marked(plainText(text), wanted)),
          ),
        ),
      ),
    ),
  );
}

/** @param {string} wanted */
function searchBox(wanted) {
  /** @param {SubmitEvent & {target: HTMLFormElement}} event */
  const onsubmit = (event) => {
    event.preventDefault();
    location.assign(hrefWith({q: String(new FormData(event.target).get("q"))}));
  };
  const field = searchField("Search the whole log", {value: wanted});
  return h("form.search", {role: "search", onsubmit}, field);
}

/**
 * It keeps up with the screen, except while it is dragged.
 * @param {Screen} screen
 */
function slider({log, share}) {
  /** @param {{target: HTMLInputElement}} event */
  const hold = ({target}) => {
    target.dataset.isHeld = "true";
  };
  /** @param {{target: HTMLInputElement}} event */
  const letGo = ({target}) => {
    delete target.dataset.isHeld;
  };
  /** @param {{target: HTMLInputElement}} event */
  const onchange = ({target}) => {
    letGo({target});
    const at = Math.floor((log.size * Number(target.value)) / 1000);
    choose({at: Math.min(at, Math.max(log.size - 1, 0))});
  };
  /** @param {HTMLInputElement} element */
  const after = (element) => {
    if (!element.dataset.isHeld) element.valueAsNumber = Math.round(1000 * share);
  };
  return h("input", {
    type: "range",
    min: 0,
    max: 1000,
    oninput: hold,
    onchange,
    onpointerup: letGo, // a drag that ends where it began is no change
    onpointercancel: letGo,
    after,
    "aria-label": "Place in the log",
  });
}

/** @param {Screen} screen */
function position(screen) {
  const {log} = screen;
  const range =
    log.start > 0 || log.end < log.size
      ? `${format.bytes(log.start)} to ${format.bytes(log.end)} of `
      : "";
  return h(
    "footer",
    null,
    range && slider(screen),
    log.error &&
      log.isLoaded &&
      h("span.error", {role: "alert"}, format.sentence(log.error.message)),
    h("span.faint", null, range, format.bytes(log.size)),
  );
}

/**
 * @param {{id: string, executor: number | null, attempt: number | null, stream: string,
 *          isLive: boolean}} source without an executor, `id` is a driver's
 * @param {Content} [chooser] of the process
 */
export function logView({id, executor, attempt, stream, isLive}, chooser) {
  const owner = executor === null ? ["drivers", id] : ["applications", id, "executors", executor];
  const path = [...owner, "logs", stream];
  const url = apiUrl(path, {attempt});
  const screen = keep(url, () => new Screen(new LogWindow(path, {attempt})));
  const {log} = screen;
  log.isLive = isLive;
  screen.moveTo(numberChoice("at"));
  const wanted = route().query.q ?? "";
  const order = choice("order", ["newest", "oldest"]);
  const search =
    wanted !== "" &&
    keep(`${url} ${order} ${wanted}`, () => new LogSearch(path, {attempt, text: wanted, order}));
  const fileName = [id, executor ?? attempt, stream].filter((part) => part !== null).join("-");
  return h(
    "div.card.log",
    {key: "log"},
    h(
      "div.toolbar",
      null,
      segments(
        "stream",
        stream,
        [
          ["stdout", "stdout"],
          ["stderr", "stderr"],
        ],
        {at: null},
      ),
      chooser,
      searchBox(wanted),
      h(
        "button.button",
        {
          "aria-pressed": String(log.isFollowing),
          "data-key": "f",
          onclick: () => screen.toggleFollowing(),
        },
        isLive ? "Follow" : "End",
      ),
      h("a.button", {href: url, download: `${fileName}.log`}, icon("download"), "Download"),
    ),
    search && results(search, wanted, order),
    h(
      "div.pane",
      {
        key: url,
        tabindex: 0,
        role: "log",
        "aria-live": "off",
        "aria-label": stream,
        onscroll: (/** @type {{target: HTMLElement}} */ {target}) => screen.onScroll(target),
        after: (/** @type {HTMLElement} */ pane) => screen.onDrawn(pane),
      },
      !log.isLoaded && pending(log.error),
      log.earliest > 0 &&
        log.start <= log.earliest &&
        h("p.remark", null, `The first ${format.bytes(log.earliest)} were rotated away.`),
      log.isLoaded &&
        log.size === 0 &&
        h("p.remark", null, `Nothing ${isLive ? "has been" : "was"} written to ${stream}.`),
      screen.lines(wanted),
    ),
    position(screen),
  );
}
