// A tile for each worker, coloured by what runs there. In a large cluster the tiles of one colour
// are one path, and a worker is looked up only when it is pointed at.

import {apiUrl, getJson} from "./api.js";
import {h} from "./dom.js";
import * as format from "./format.js";
import {keep, live, redraw} from "./live.js";
import {choice, href} from "./route.js";
import {card, colourOf, command, empty, pending, segments, swatch} from "./widgets.js";

/** @typedef {"queue" | "user" | "load"} Colouring */
/** @typedef {{colour: string, label: string}} Look */

const MOST_IN_LEGEND = 12;
const MOST_WITH_NAMES = 40;
/** @type {Record<string, Look>} */
const TROUBLES = {
  DEAD: {colour: "bad trouble", label: "dead"},
  DECOMMISSIONED: {colour: "warn trouble", label: "draining"},
  UNKNOWN: {colour: "bad trouble", label: "disconnected"},
  UNFIT: {colour: "warn trouble", label: "unfit"},
};

/** @param {WorkerMap} map @param {Colouring} by @returns {Look[]} */
function looksOf(map, by) {
  const unfit = new Set(map.unfit);
  return map.state.map((state, i) => {
    const trouble = TROUBLES[unfit.has(i) ? "UNFIT" : map.states[state]];
    if (trouble) return trouble;
    if (map.user[i] < 0) return {colour: "unused", label: "idle"};
    if (by === "load") {
      const quarter = Math.max(Math.ceil(map.load[i] / 25), 1);
      return {colour: `load${quarter}`, label: `up to ${25 * quarter}% booked`};
    }
    const name = by === "user" ? map.users[map.user[i]] : map.queues[map.queue[i]];
    return {colour: colourOf(by, name), label: name || "no user"};
  });
}

/** @param {Look[]} looks */
function legendOf(looks) {
  /** @type {Map<string, Look & {count: number}>} */
  const entries = new Map();
  for (const look of looks) {
    const key = look.colour + look.label;
    const entry = entries.get(key) ?? {...look, count: 0};
    entry.count += 1;
    entries.set(key, entry);
  }
  /** @param {Look & {count: number}} entry */
  const weight = ({colour, count}) => (colour.includes("trouble") ? looks.length + count : count);
  const largest = [...entries.values()]
    .sort((a, b) => weight(b) - weight(a))
    .slice(0, MOST_IN_LEGEND);
  return h(
    "div.legend",
    null,
    largest
      .sort((a, b) => Number(a.colour > b.colour) - Number(a.colour < b.colour))
      .map(({colour, label, count}) => swatch(colour, label, h("b", null, format.number(count)))),
  );
}

/** @param {WorkerMap} map @param {Look[]} looks */
function linkedTiles(map, looks) {
  const hasNames = map.hosts.length <= MOST_WITH_NAMES;
  const tiles = map.hosts.map(({id, host}, i) => {
    const title = `${host}: ${looks[i].label}, ${map.load[i]}% booked`;
    return h(
      "a.tile",
      {
        key: id,
        href: href(["workers", id]),
        class: looks[i].colour,
        title,
        "aria-label": title,
        style: {"--load": `${map.load[i]}%`},
      },
      hasNames && [h("span", null, host), h("small", null, `${looks[i].label} · ${map.load[i]}%`)],
    );
  });
  tiles.sort((a, b) => a.props.title.localeCompare(b.props.title, "en", {numeric: true}));
  return h("div.tiles", {class: hasNames && "named"}, tiles);
}

/** @param {number} workers */
function columnsFor(workers) {
  return Math.ceil(Math.sqrt(workers * (innerWidth < 700 ? 1 : 3)));
}

/** @param {Look[]} looks */
function paintedTiles(looks) {
  const columns = columnsFor(looks.length);
  /** @type {Record<string, string>} */
  const paths = {};
  looks.forEach(({colour}, i) => {
    paths[colour] = `${paths[colour] ?? ""}M${i % columns} ${Math.floor(i / columns)}h.8v.8h-.8z`;
  });
  const viewBox = `0 0 ${columns} ${Math.ceil(looks.length / columns)}`;
  return h(
    "svg",
    {viewBox, role: "img", "aria-label": "A tile for each worker"},
    Object.entries(paths).map(([colour, d]) => h("path", {key: colour, class: colour, d})),
  );
}

/** @param {number} position in the map */
function urlOfWorkerAt(position) {
  return apiUrl(["browse", "workers"], {sort: "id", offset: position, limit: 1});
}

/** @param {import("./dom.js").Tree} tiles */
function pointable(tiles) {
  const state = keep("map pointer", () => ({position: -1, timer: 0, stop() {}}));
  /** @type {WorkerView | undefined} */
  const worker =
    state.position < 0
      ? undefined
      : live(urlOfWorkerAt(state.position), {periodMs: 5000}).data?.workers[0];
  /** @param {PointerEvent & {currentTarget: Element}} event */
  const positionOf = ({clientX, clientY, currentTarget}) => {
    const {left, top, width} = currentTarget.getBoundingClientRect();
    const {width: columns} = tiles.node.viewBox.baseVal;
    const [x, y] = [clientX - left, clientY - top].map((way) =>
      Math.floor((way * columns) / width),
    );
    return y * columns + x;
  };
  /** @param {PointerEvent & {currentTarget: Element}} event */
  const onpointermove = (event) => {
    const position = positionOf(event);
    clearTimeout(state.timer);
    state.timer = setTimeout(() => {
      state.position = position;
      redraw();
    }, 80);
  };
  /**
   * A tap or a quick click comes before anything has been pointed at.
   * @param {PointerEvent & {currentTarget: Element}} event
   */
  const onclick = async (event) => {
    /** @type {Page | null} */
    const page = await getJson(urlOfWorkerAt(positionOf(event))).catch(() => null);
    if (page?.workers[0]) location.hash = href(["workers", page.workers[0].id]);
  };
  return [
    h("div.painted", {onpointermove, onclick}, tiles),
    h(
      "p.caption",
      null,
      worker
        ? [
            h("a", {href: href(["workers", worker.id])}, worker.host),
            ` has ${format.shape(worker.used) || "nothing"} booked of ${format.shape(worker.capacity)}`,
          ]
        : "Point at a tile to see its worker.",
    ),
  ];
}

export function noWorkers() {
  return empty(
    "No worker has joined",
    h("p", null, "Start one on each machine, with this master's URL."),
    command("sbin/start-worker.sh spark://HOST:PORT"),
  );
}

export function workerMap() {
  const by = choice("colour", /** @type {Colouring[]} */ (["queue", "user", "load"]));
  /** @type {import("./live.js").Feed<WorkerMap>} */
  const feed = live(apiUrl(["overview", "map"]), {periodMs: 4000});
  const drawn = keep("map", () => ({
    map: {},
    by: "",
    tiles: h("div"),
    legend: h("div"),
    stop() {},
  }));
  const map = feed.data;
  const chooser = segments("colour", by, [
    ["queue", "Queue"],
    ["user", "User"],
    ["load", "Load"],
  ]);
  if (!map?.state.length)
    return card("Worker map", chooser, map ? noWorkers() : pending(feed.error));
  const isSmall = map.hosts.length > 0;
  if (drawn.map !== map || drawn.by !== by) {
    const looks = looksOf(map, by);
    const tiles = isSmall ? linkedTiles(map, looks) : paintedTiles(looks);
    Object.assign(drawn, {map, by, tiles, legend: legendOf(looks)});
  }
  return card(
    "Worker map",
    chooser,
    h(
      "div.body.map",
      null,
      isSmall ? drawn.tiles : pointable(drawn.tiles),
      drawn.legend,
    ),
  );
}
