// The lists of drivers, applications and workers, which the master filters, sorts and pages.

import {apiUrl} from "./api.js";
import {mayControl} from "./caller.js";
import {h} from "./dom.js";
import * as format from "./format.js";
import {keep, live} from "./live.js";
import {choice, choose, href, hrefWith, route} from "./route.js";
import {PAGE_SIZE, pageNumber, pager, stacked, table} from "./table.js";
import {
  ago,
  badge,
  card,
  command,
  empty,
  heading,
  linkTo,
  meter,
  pending,
  runTime,
  searchField,
  segments,
  workerBadge,
} from "./widgets.js";
import {noWorkers} from "./worker_map.js";

/** @template T @typedef {import("./table.js").Column<T>} Column */

/**
 * The states behind each of a list's tabs.
 * @type {Record<Subject, Record<string, string[]>>}
 */
const GROUPS = {
  drivers: {
    running: ["RUNNING"],
    waiting: ["SUBMITTED", "RELAUNCHING", "UNKNOWN"],
    failed: ["FAILED", "ERROR"],
    killed: ["KILLED"],
    finished: ["FINISHED"],
  },
  applications: {
    running: ["RUNNING"],
    waiting: ["WAITING"],
    failed: ["FAILED"],
    killed: ["KILLED"],
    finished: ["FINISHED", "UNKNOWN"],
  },
  workers: {
    alive: ["ALIVE"],
    draining: ["DECOMMISSIONED"],
    disconnected: ["UNKNOWN"],
    dead: ["DEAD"],
  },
};

/**
 * @param {Subject} subject
 * @param {import("./api.js").Query & {state?: string}} query whose `state` is one of the groups
 * @param {string} slot
 * @returns {import("./live.js").Feed<Page>}
 */
export function browse(subject, query, slot) {
  const state = GROUPS[subject][query.state ?? ""]?.join();
  return live(apiUrl(["browse", subject], {...query, state}), {slot});
}

/** @param {"user" | "queue"} name @param {string | null} value */
function filterLink(name, value) {
  return value && h("a.plain", {href: hrefWith({[name]: value, page: null})}, value);
}

/**
 * @param {"drivers" | "applications"} subject
 * @param {Column<any>[]} own
 * @returns {Column<Driver & Application>[]}
 */
function jobColumns(subject, own) {
  /** @param {Driver & Application} job */
  const note = (job) =>
    (job.reason ?? job.reasons?.[0])?.text ??
    (["FAILED", "ERROR"].includes(job.state) ? format.outcome(job) : null);
  return [
    {
      title: "Name",
      sort: "name",
      class: "name",
      cell: (job) =>
        stacked(linkTo(subject, job.id, job.name || job.id), h("span.id", null, job.id)),
    },
    {
      title: "State",
      sort: "state",
      class: "state",
      cell: (job) => [badge(job.state), note(job) && h("div.below", {title: note(job)}, note(job))],
    },
    {title: "User", sort: "user", class: "wide", cell: (job) => filterLink("user", job.user)},
    {title: "Queue", sort: "queue", class: "wide", cell: (job) => filterLink("queue", job.queue)},
    ...own,
    {
      title: "Submitted",
      sort: "-time",
      class: "number wide",
      cell: (job) => ago(job.submit_time_ms ?? job.start_time_ms),
    },
    {title: "Ran for", sort: "-duration", class: "number wide", cell: runTime},
    {
      title: "",
      class: "number",
      cell: (job) =>
        job.attempt !== 0 &&
        mayControl(job) &&
        h("a", {href: href([subject, job.id, "logs"])}, "Logs"),
    },
  ];
}

/** @param {WorkerView} worker */
function gpuMeter({used, capacity}) {
  return (
    capacity.resources.gpu && meter(used.resources.gpu?.length ?? 0, capacity.resources.gpu.length)
  );
}

/** @type {Record<Subject, Column<any>[]>} */
const COLUMNS = {
  drivers: jobColumns(
    "drivers",
    /** @type {Column<Driver>[]} */ ([
      {title: "Cores", sort: "-cores", class: "number wide", cell: ({request}) => request.cores},
      {
        title: "Memory",
        sort: "-memory",
        class: "number wide",
        cell: ({request}) => format.memory(request.memory_mib ?? 0),
      },
      {title: "Attempts", sort: "-processes", class: "number wide", cell: ({attempt}) => attempt},
    ]),
  ),
  applications: jobColumns(
    "applications",
    /** @type {Column<Application>[]} */ ([
      {
        title: "Executors",
        sort: "-processes",
        class: "number wide",
        cell: (job) => job.live_executors,
      },
      {title: "Cores", sort: "-cores", class: "number wide", cell: (job) => job.cores_granted},
    ]),
  ),
  workers: /** @type {Column<WorkerView>[]} */ ([
    {
      title: "Host",
      sort: "name",
      class: "name",
      cell: ({id, host}) => stacked(linkTo("workers", id, host), h("span.id", null, id)),
    },
    {
      title: "State",
      sort: "state",
      class: "state",
      cell: (worker) => [
        workerBadge(worker),
        h("div.below", null, worker.unfit_reason ?? (worker.state === "DEAD" && worker.message)),
      ],
    },
    {
      title: "Cores",
      sort: "-cores",
      class: "wide",
      cell: ({used, capacity}) => meter(used.cores, capacity.cores),
    },
    {
      title: "Memory",
      sort: "-memory",
      class: "wide",
      cell: ({used, capacity}) => meter(used.memory_mib, capacity.memory_mib, format.memory),
    },
    {title: "GPUs", class: "wide", cell: gpuMeter},
    {
      title: "Labels",
      class: "wide",
      cell: ({labels}) => labels.map((label) => h("span.tag", null, label)),
    },
    {
      title: "Joined",
      sort: "-time",
      class: "number wide",
      cell: (worker) => ago(worker.register_time_ms),
    },
  ]),
};

const ORDERS = [
  "time",
  "id",
  "name",
  "state",
  "user",
  "queue",
  "cores",
  "memory",
  "processes",
  "duration",
  "end",
].flatMap((field) => [field, `-${field}`]);

/** @param {string} title */
export function noJobs(title) {
  return empty(title, command("kindling submit --deploy-mode cluster examples/pi.py"));
}

/** @param {string} label */
function filterBox(label) {
  const typing = keep("typing", () => ({
    timer: 0,
    stop() {
      clearTimeout(this.timer);
    },
  }));
  /** @param {{target: HTMLInputElement}} event */
  const oninput = ({target}) => {
    typing.stop();
    typing.timer = setTimeout(() => choose({q: target.value, page: null}), 120);
  };
  const value = route().query.q ?? "";
  return h("label.search", null, searchField(label, {value, maxlength: 200, oninput}));
}

function filterTags() {
  const {query} = route();
  return ["user", "queue"].map(
    (name) =>
      query[name] &&
      h(
        "a.tag.filter",
        {href: hrefWith({[name]: null, page: null}), title: "Remove this filter"},
        `${name}: ${query[name]}`,
      ),
  );
}

/** @param {Subject} subject @param {string} chosen @param {Counts | undefined} counts */
function stateTabs(subject, chosen, counts) {
  const groups = Object.entries({"": Object.keys(counts ?? {}), ...GROUPS[subject]});
  return segments(
    "state",
    chosen,
    groups.map(([group, states]) => [
      group,
      [
        format.capitalized(group || "all"),
        counts &&
          h("b", null, format.number(states.reduce((sum, state) => sum + counts[state], 0))),
      ],
    ]),
    {page: null},
  );
}

/** @param {Subject} subject */
function filtersOf(subject) {
  const {q, user, queue} = route().query;
  return subject === "workers" ? {q} : {q, user, queue};
}

/** @param {Subject} subject @param {any[]} rows @param {string} [order] */
function tableOf(subject, rows, order) {
  const columns = COLUMNS[subject].filter(({cell}) => cell !== gpuMeter || rows.some(gpuMeter));
  return table(columns, rows, (row) => row.id, order);
}

/** @param {Subject} subject */
export function listView(subject) {
  const state = choice("state", ["", ...Object.keys(GROUPS[subject])]);
  const sort = choice("sort", [subject === "workers" ? "name" : "-time", ...ORDERS]);
  const filters = filtersOf(subject);
  const range = {offset: (pageNumber() - 1) * PAGE_SIZE, limit: PAGE_SIZE};
  const {data: page, error} = browse(subject, {...filters, state, sort, ...range}, subject);
  const nothing = () => {
    if (!state && !Object.values(filters).some(Boolean)) {
      return subject === "workers" ? noWorkers() : noJobs(`There are no ${subject} yet`);
    }
    return empty(`No ${subject} match`, h("a", {href: href([subject])}, "Clear the filters"));
  };
  const hint = subject === "workers" ? "Filter by host, id or label" : "Filter by name, id or user";
  return [
    heading(format.capitalized(subject), null),
    h(
      "div.toolbar",
      null,
      stateTabs(subject, state, page?.by_state),
      filterTags(),
      filterBox(hint),
    ),
    h(
      "div.card",
      null,
      !page || (error && !error.isOutage)
        ? pending(error)
        : page.total === 0
          ? nothing()
          : [tableOf(subject, page[subject], sort), pager(page.total)],
    ),
  ];
}

/** The first matches in every list. */
export function searchView() {
  const {user, queue} = route().query;
  /** @type {Subject[]} */
  const subjects =
    user || queue ? ["drivers", "applications"] : ["drivers", "applications", "workers"];
  return [
    heading("Search", null),
    h("div.toolbar", null, filterTags(), filterBox("Name, id, user, host or label")),
    subjects.map((subject) => {
      const filters = filtersOf(subject);
      const {data: page, error} = browse(subject, {...filters, sort: "-time", limit: 8}, subject);
      const title = format.capitalized(subject);
      if (!page?.total)
        return card(title, null, page ? empty(`No ${subject} match`) : pending(error));
      return card(
        title,
        h("a", {href: href([subject], filters)}, `All ${format.number(page.total)}`),
        tableOf(subject, page[subject]),
      );
    }),
  ];
}
