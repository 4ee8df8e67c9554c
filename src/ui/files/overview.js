// The front page: is the cluster healthy, who uses it, what waits, and what has failed.

import {apiUrl} from "./api.js";
import {site} from "./caller.js";
import {chart} from "./chart.js";
import {h} from "./dom.js";
import * as format from "./format.js";
import {browse, noJobs} from "./lists.js";
import {live} from "./live.js";
import {choice, href} from "./route.js";
import {
  ago,
  bar,
  card,
  colourOf,
  empty,
  heading,
  icon,
  linkTo,
  pending,
  runTime,
  segments,
  swatch,
} from "./widgets.js";
import {workerMap} from "./worker_map.js";

/** @typedef {import("./dom.js").Content} Content */

const MOST_SHARES = 6;
const MOST_JOBS = 5;

/** @param {Overview} cluster */
function health({workers, unfit_workers: unfit}) {
  /** @type {[number, string, string][]} */
  const troubles = [
    [workers.DEAD, "dead", "dead"],
    [workers.UNKNOWN, "disconnected", "disconnected"],
    [unfit, "unfit", "alive"],
    [workers.DECOMMISSIONED, "draining", "draining"],
  ];
  const isWell = workers.DEAD + workers.UNKNOWN + unfit === 0;
  const tone = workers.ALIVE === 0 ? "bad" : isWell ? "good" : "warn";
  const verdict = {bad: "No worker takes work", good: "Healthy", warn: "Needs attention"}[tone];
  return h(
    "div.health",
    {role: "status"},
    h("span.verdict", {class: tone}, icon(tone), verdict),
    troubles.map(
      ([amount, word, state]) =>
        amount > 0 &&
        h("a", {href: href(["workers"], {state})}, `${format.count(amount, "worker")} ${word}`),
    ),
  );
}

/** @param {string} title @param {string} value @param {Content} note @param {Content} drawing */
function figure(title, value, note, drawing) {
  return h(
    "section.card.figure",
    {key: title, "aria-label": title},
    h("h2", null, title),
    h("p", null, h("strong", null, value), h("span", null, note)),
    drawing ?? h("div.chart"),
  );
}

/** @param {Overview} cluster @param {ClusterHistory | null} past @param {"queue" | "user"} by */
function resourceFigures({used, capacity}, past, by) {
  /** @type {[string, keyof Amounts, (amount: number) => string][]} */
  const resources = [
    ["Cores", "cores", format.number],
    ["Memory", "memory_mib", format.memory],
  ];
  if (capacity.gpus > 0 || past?.gpus.some(Boolean))
    resources.push(["GPUs", "gpus", format.number]);
  return resources.map(([title, amount, word]) =>
    figure(
      title,
      word(used[amount]),
      `of ${word(capacity[amount])} booked · ${format.percent(used[amount], capacity[amount])}`,
      past &&
        chart(title, {
          times: past.time_ms,
          word,
          limit: {name: "capacity", colour: "limit", values: past[amount]},
          layers: past[`${by}s`]
            .filter((share) => share[amount].some(Boolean))
            .map((share) => ({
              name: share.name === null ? "others" : share.name || "no user",
              colour: colourOf(by, share.name),
              values: share[amount],
            })),
        }),
    ),
  );
}

/** @param {Overview} cluster @param {ClusterHistory | null} past */
function countFigures({workers, drivers, applications, leader_url, standby_urls}, past) {
  /**
   * @param {string} title
   * @param {string} value
   * @param {Content} note
   * @param {[string, string, Exclude<keyof ClusterHistory, "queues" | "users">][]} layers
   */
  const counted = (title, value, note, layers) =>
    figure(
      title,
      value,
      note,
      past &&
        chart(title, {
          times: past.time_ms,
          layers: layers.map(([name, colour, column]) => ({name, colour, values: past[column]})),
        }),
    );
  const self = site()?.url;
  const role = self === leader_url ? "this one leads" : `this one stands by for ${leader_url}`;
  const allWorkers = Object.values(workers).reduce((sum, amount) => sum + amount);
  return [
    counted(
      "Drivers",
      format.number(drivers.RUNNING),
      `running · ${format.number(drivers.SUBMITTED + drivers.RELAUNCHING)} waiting`,
      [
        ["running", "busy", "running_drivers"],
        ["waiting", "warn", "waiting_drivers"],
      ],
    ),
    counted(
      "Applications",
      format.number(applications.RUNNING),
      `running · ${format.number(applications.WAITING)} waiting`,
      [
        ["running", "busy", "running_applications"],
        ["waiting", "warn", "waiting_applications"],
      ],
    ),
    counted("Workers", format.number(workers.ALIVE), `of ${format.number(allWorkers)} alive`, [
      ["alive", "good", "alive_workers"],
    ]),
    counted(
      "Masters",
      format.number(1 + standby_urls.length),
      h("span", {title: [leader_url, ...standby_urls].join("\n")}, "up", self && ` · ${role}`),
      [["up", "good", "masters"]],
    ),
  ];
}

/** @param {"queue" | "user"} kind @param {Overview} cluster */
function shares(kind, cluster) {
  const all = cluster[`${kind}s`];
  const rows = all.slice(0, MOST_SHARES).map(({name, used, waiting}) => {
    const colour = colourOf(kind, name);
    const share = Math.max(
      .../** @type {const} */ (["cores", "memory_mib", "gpus"]).map(
        (amount) => used[amount] / (cluster.capacity[amount] || Infinity),
      ),
    );
    const amounts = format.shape({...used, resources: used.gpus ? {gpu: used.gpus} : {}});
    return h(
      "li",
      {key: name},
      h("a", {href: href(["search"], {[kind]: name})}, swatch(colour, name || "no user")),
      h(
        "span.faint",
        null,
        [amounts, waiting && `${format.number(waiting)} waiting`].filter(Boolean).join(" · "),
      ),
      h("b", null, format.percent(share, 1)),
      bar(share, 1, colour),
    );
  });
  return card(
    `Shares by ${kind}`,
    all.length > MOST_SHARES && h("span.faint", null, `The largest ${MOST_SHARES}`),
    all.length > 0 ? h("ul.shares", null, rows) : empty("Nothing runs or waits"),
  );
}

/**
 * A few drivers, and the applications that no driver among them stands for.
 * @param {string} title
 * @param {{state: string, sort: string}} query
 * @param {(job: Driver & Application) => [Content, Content]} describe a time, and a line of text
 * @param {Content} none
 */
function jobs(title, query, describe, none) {
  const [drivers, applications] = /** @type {const} */ (["drivers", "applications"]).map(
    (subject) => browse(subject, {...query, limit: MOST_JOBS}, `${title} ${subject}`),
  );
  if (!drivers.data || !applications.data) {
    return card(title, null, pending(drivers.error ?? applications.error));
  }
  const shown = new Set(drivers.data.drivers.map((driver) => driver.id));
  /** @param {"drivers" | "applications"} subject @param {any} job */
  const entry = (subject, job) => {
    const [time, text] = describe(job);
    return h(
      "li",
      {key: job.id},
      linkTo(subject, job.id, job.name || job.id),
      h("span.faint", null, time),
      h("p", null, text),
    );
  };
  /** @param {{job: any}} one */
  const timeOf = ({job}) => job.end_time_ms ?? job.submit_time_ms ?? job.start_time_ms;
  const direction = query.sort.startsWith("-") ? -1 : 1;
  const entries = [
    ...drivers.data.drivers.map((job) => ({job, tree: entry("drivers", job)})),
    ...applications.data.applications
      .filter((job) => !shown.has(job.driver_id ?? ""))
      .map((job) => ({job, tree: entry("applications", job)})),
  ]
    .sort((a, b) => direction * (timeOf(a) - timeOf(b)))
    .slice(0, MOST_JOBS)
    .map(({tree}) => tree);
  /** @param {string} noun @param {number} total */
  const all = (noun, total) =>
    total > 0 && h("a", {href: href([`${noun}s`], query)}, format.count(total, noun));
  return card(
    title,
    h(
      "div.links",
      null,
      all("driver", drivers.data.total),
      all("application", applications.data.total),
    ),
    entries.length > 0 ? h("ul.jobs", null, entries) : none,
  );
}

function jobCards() {
  return [
    jobs(
      "Running",
      {state: "running", sort: "-time"},
      (job) => [
        runTime(job),
        job.reason?.text ?? [job.user, job.queue, job.id].filter(Boolean).join(" · "),
      ],
      noJobs("Nothing is running"),
    ),
    jobs(
      "Waiting",
      {state: "waiting", sort: "time"},
      (job) => [
        ago(job.submit_time_ms ?? job.start_time_ms),
        format.sentence(
          (job.reason ?? job.reasons?.[0])?.text ?? "it has asked for no executor yet",
        ),
      ],
      empty("Nothing is waiting"),
    ),
    jobs(
      "Failed",
      {state: "failed", sort: "-end"},
      (job) => [ago(job.end_time_ms), format.outcome(job)],
      empty("Nothing has failed lately"),
    ),
  ];
}

export function overview() {
  const span = choice("span", ["6h", "15m", "1h", "24h"]);
  const by = choice("by", /** @type {const} */ (["queue", "user"]));
  /** @type {import("./live.js").Feed<Overview>} */
  const {data: cluster, error} = live(apiUrl(["overview"]));
  /** @type {ClusterHistory | null} */
  const past = live(apiUrl(["history"], {span}), {periodMs: 10_000, slot: "history"}).data;
  const shareCards = cluster && [shares("queue", cluster), shares("user", cluster)];
  const [map, lists] = [workerMap(), jobCards()];
  if (!cluster) return [heading("Overview", null), pending(error)];
  return [
    heading("Overview", null, health(cluster), [
      segments("by", by, [
        ["queue", "By queue"],
        ["user", "By user"],
      ]),
      segments(
        "span",
        span,
        ["15m", "1h", "6h", "24h"].map((one) => [one, one]),
      ),
    ]),
    h("div.figures", null, resourceFigures(cluster, past, by)),
    h("div.figures.small", null, countFigures(cluster, past)),
    h("div.thirds", null, lists),
    h("div.split", null, map, h("div.stack", null, shareCards)),
  ];
}
