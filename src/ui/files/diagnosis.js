// Why a job waits, and why it failed.

import {apiUrl} from "./api.js";
import {mayControl} from "./caller.js";
import {h} from "./dom.js";
import * as format from "./format.js";
import {live} from "./live.js";
import {href, hrefWith, route} from "./route.js";
import {hasFailed} from "./timeline.js";
import {callout, linkTo, pending} from "./widgets.js";

const MOST_VERDICTS = 8;
const MOST_WORKERS_NAMED = 3;

/** @type {Record<string, string>} */
const REMEDIES = {
  NO_WORKERS: "Start a worker.",
  CONSTRAINTS: "Change its constraints, or give a worker those labels.",
  FITS_NO_WORKER: "It will wait for ever, unless it asks for less or a larger worker joins.",
  WORKERS_UNAVAILABLE: "Undrain or repair a worker that is large enough.",
  CLUSTER_BUSY: "It starts when other work ends, or a worker joins.",
  QUEUE_LIMIT: "It starts when other work in its queue ends, or the limit is raised.",
  MAX_DRIVERS: "It starts when another driver ends.",
  DRIVER_UNREACHABLE: "Set spark.driver.host to an address that the cluster can reach.",
};

/**
 * What stands in the way on each worker, the commonest first.
 * @param {Subject} subject
 * @param {string} id
 */
function verdicts(subject, id) {
  /** @type {import("./live.js").Feed<{reasons: Reason[]}>} */
  const {data, error} = live(apiUrl([subject, id, "reasons"], {workers: true}), {periodMs: 30_000});
  if (!data) return pending(error);
  /** @type {Map<string, string[]>} */
  const groups = new Map();
  for (const [worker, verdict] of Object.entries(data.reasons[0]?.workers ?? {})) {
    if (!groups.has(verdict)) groups.set(verdict, []);
    groups.get(verdict)?.push(worker);
  }
  const commonest = [...groups].sort(([, a], [, b]) => b.length - a.length).slice(0, MOST_VERDICTS);
  return h(
    "ul.verdicts",
    null,
    commonest.map(([verdict, workers]) =>
      h(
        "li",
        null,
        h("b", null, format.count(workers.length, "worker")),
        `${workers.length === 1 ? "" : ", each of which"} ${verdict}`,
        h(
          "div",
          null,
          workers.slice(0, MOST_WORKERS_NAMED).map((worker) => linkTo("workers", worker)),
        ),
      ),
    ),
  );
}

/** @param {Subject} subject @param {Job} job @param {Reason | null | undefined} reason */
export function whyWaiting(subject, job, reason) {
  if (!reason) return null;
  const isOpen = Boolean(route().query.workers);
  const hasSome = /** @type {Application} */ (job).live_executors > 0;
  return callout(
    hasSome ? "idle" : "warn",
    hasSome ? "Why it has no more executors" : "Why it waits",
    h("p", null, format.sentence(reason.text)),
    h(
      "p.faint",
      null,
      !hasSome && REMEDIES[reason.kind],
      " ",
      !["NO_WORKERS", "PREPARING"].includes(reason.kind) &&
        h(
          "a",
          {href: hrefWith({workers: isOpen ? null : "all"})},
          isOpen ? "Hide the workers" : "See each worker",
        ),
    ),
    isOpen && verdicts(subject, job.id),
  );
}

/** @param {Exit} exit @param {string | false} logUrl */
function lastWords({stderr_tail: tail}, logUrl) {
  /** @param {HTMLElement} element */
  const after = (element) => {
    if (!element.dataset.isOpen) element.scrollTop = element.scrollHeight;
    element.dataset.isOpen = "true";
  };
  return [
    tail && h("pre.tail", {after, tabindex: 0, "aria-label": "The end of stderr"}, tail.trimEnd()),
    logUrl && h("p", null, h("a", {href: logUrl}, "Read all of stderr")),
  ];
}

/**
 * About the latest failure.
 * @param {"drivers" | "applications"} subject
 * @param {Job} job
 * @param {Process[]} processes
 */
export function whyFailed(subject, job, processes) {
  const failures = processes.filter(hasFailed);
  const latest = failures.at(-1);
  const isFatal = job.state === "FAILED" || job.state === "ERROR";
  const cause = isFatal && job.message && h("p", null, format.outcome(job));
  if (!latest?.exit) return isFatal && callout("bad", "Why it failed", cause);
  const noun = subject === "drivers" ? "attempt" : "executor";
  const {exit, number, worker_id: worker} = latest;
  const logUrl =
    latest.pid !== null &&
    mayControl(job) &&
    href([subject, job.id, "logs"], {[noun]: number, stream: "stderr"});
  return callout(
    isFatal ? "bad" : "warn",
    isFatal
      ? `Why it failed: ${format.ending(exit)}`
      : `${format.count(failures.length, noun)} failed`,
    subject === "applications" && cause,
    h(
      "p",
      null,
      `${format.capitalized(noun)} ${number} on `,
      linkTo("workers", worker),
      ` ended with ${format.ending(exit)}. `,
      exit.message && format.sentence(exit.message),
    ),
    lastWords(exit, logUrl),
  );
}
