// A window of bounded size on a log of any size. It moves by steps or jumps, or follows the end.

import {apiUrl, send} from "./api.js";
import {redraw} from "./live.js";

const STEP_BYTES = 48 << 10;
const MOST_BYTES = 4 * STEP_BYTES;
const MOST_LINES = 6000;
const NEWLINE = 10;
// eslint-disable-next-line no-control-regex
const TERMINAL_CODES = /\x1b\[[0-9;?]*[A-Za-z]/g;

/** @typedef {{offset: number, end: number, text: string}} Line */

/**
 * As a terminal would leave it: without colour codes, or what was written over.
 * @param {string} line
 */
export function plainText(line) {
  const parts = line.replace(TERMINAL_CODES, "").split("\r");
  return parts.reverse().find((part) => part !== "") ?? "";
}

/** @param {Uint8Array} first @param {Uint8Array} second */
function joined(first, second) {
  const both = new Uint8Array(first.length + second.length);
  both.set(first);
  both.set(second, first.length);
  return both;
}

export class LogWindow {
  start = 0;
  size = 0;
  earliest = 0; // what came before is known to be rotated away
  isLoaded = false;
  isFollowing = true;
  isLive = true;
  /** @type {import("./api.js").ApiError | null} */
  error = null;
  /** @type {Line[]} */
  lines = [];
  #bytes = new Uint8Array();
  #work = Promise.resolve();
  #pending = 0;
  #timer = 0;
  #isStopped = false;
  #isExtending = false;
  /** @type {number | null} */
  #wanted = null;

  /** @param {(string | number)[]} path @param {import("./api.js").Query} query */
  constructor(path, query) {
    this.path = path;
    this.query = query;
  }

  get end() {
    return this.start + this.#bytes.length;
  }

  get isBusy() {
    return this.#pending > 0;
  }

  stop() {
    this.#isStopped = true;
    clearTimeout(this.#timer);
  }

  /**
   * Shows what is around `offset`, or with null the end.
   * @param {number | null} offset
   */
  jump(offset) {
    this.isFollowing = offset === null;
    this.#wanted = offset;
    this.#run(() => this.#load());
  }

  /**
   * Takes in more of the log, unless it is doing so already.
   * @param {"earlier" | "later"} side
   */
  extend(side) {
    const hasMore = () => (side === "earlier" ? this.start > this.earliest : this.end < this.size);
    if (this.#isExtending || !hasMore()) return;
    this.#isExtending = true;
    this.#run(async () => {
      try {
        if (hasMore()) await (side === "earlier" ? this.#prepend() : this.#append());
      } finally {
        this.#isExtending = false;
      }
    });
  }

  /**
   * One read at a time, and a look at the log's end when there is none.
   * @param {() => Promise<void>} task
   */
  #run(task) {
    clearTimeout(this.#timer);
    this.#pending += 1;
    this.#work = this.#work
      .then(task)
      .then(
        () => null,
        (error) => error,
      )
      .then((error) => {
        this.error = error;
        this.#pending -= 1;
        redraw();
        if (this.#pending > 0 || this.#isStopped) return;
        this.#timer = setTimeout(() => this.#run(() => this.#poll()), this.isLive ? 1000 : 15_000);
      });
  }

  /** @param {import("./api.js").Query} range */
  async #read(range) {
    const {headers, bytes} = await send(apiUrl(this.path, {...this.query, ...range}));
    this.size = Number(headers.get("Kindling-Log-Size"));
    const offset = Number(headers.get("Kindling-Log-Offset"));
    if (offset > Number(range.offset)) this.earliest = offset;
    return {offset, bytes};
  }

  async #load() {
    const wanted = this.#wanted;
    const {offset, bytes} = await this.#read(
      wanted === null
        ? {tail: STEP_BYTES}
        : {offset: Math.max(wanted - STEP_BYTES / 8, 0), length: STEP_BYTES},
    );
    this.isLoaded = true;
    this.#set(offset, bytes, wanted === null ? "later" : "earlier");
  }

  async #poll() {
    if (document.hidden) return;
    if (!this.isLoaded) return this.#load();
    if (!this.isFollowing) return void (await this.#read({tail: 0}));
    await this.#append();
    if (this.isFollowing && this.end < this.size) await this.#load(); // too fast to show it all
  }

  async #append() {
    const {offset, bytes} = await this.#read({offset: this.end, length: STEP_BYTES});
    if (offset !== this.end) this.#set(offset, bytes, "later");
    else if (bytes.length > 0) this.#set(this.start, joined(this.#bytes, bytes), "later");
  }

  async #prepend() {
    const from = Math.max(this.start - STEP_BYTES, 0);
    const {offset, bytes} = await this.#read({offset: from, length: this.start - from});
    if (offset >= this.start || offset + bytes.length < this.start) {
      this.earliest = this.start;
      return;
    }
    this.#set(offset, joined(bytes.subarray(0, this.start - offset), this.#bytes), "earlier");
  }

  /**
   * @param {number} start
   * @param {Uint8Array} bytes
   * @param {"earlier" | "later"} kept side, if it is too much
   */
  #set(start, bytes, kept) {
    const cuts = [0];
    for (let at = bytes.indexOf(NEWLINE); at >= 0; at = bytes.indexOf(NEWLINE, at + 1))
      cuts.push(at + 1);
    const [from, to] =
      kept === "later"
        ? [Math.max(bytes.length - MOST_BYTES, cuts.at(-MOST_LINES) ?? 0), bytes.length]
        : [0, Math.min(bytes.length, MOST_BYTES, cuts[MOST_LINES] ?? Infinity)];
    this.start = start + from;
    this.#bytes = bytes.slice(from, to);
    const edges = [from, ...cuts.filter((cut) => cut > from && cut < to), to];
    if (this.start > this.earliest && edges.length > 2 && edges[1] - from < STEP_BYTES / 8) {
      edges.shift(); // it may be the end of a line
    }
    const decoder = new TextDecoder();
    this.lines =
      from === to
        ? []
        : edges
            .slice(1)
            .map((end, i) => ({
              offset: start + edges[i],
              end: start + end,
              text: plainText(decoder.decode(bytes.subarray(edges[i], end)).replace(/\n$/, "")),
            }));
  }
}
