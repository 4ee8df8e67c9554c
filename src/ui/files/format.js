// Numbers, times and amounts in words. Not by Intl, whose first use holds a page up for 30 ms.

/**
 * At most three digits, unless there are more before the point.
 * @param {number} value
 */
export function number(value) {
  const rounded = Number(value.toFixed(value >= 100 ? 0 : value >= 10 ? 1 : 2));
  return String(rounded).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** @param {number} amount @param {string} one @param {string} [many] */
export function count(amount, one, many = `${one}s`) {
  return `${number(amount)} ${amount === 1 ? one : many}`;
}

/** @param {number} size */
export function bytes(size) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(size, 1)) / 10), units.length - 1);
  return `${number(size / 1024 ** power)} ${units[power]}`;
}

/** @param {number} mebibytes */
export function memory(mebibytes) {
  return bytes(mebibytes * 2 ** 20);
}

/** @param {number} part @param {number} whole */
export function percent(part, whole) {
  const share = whole > 0 ? (100 * part) / whole : 0;
  return share > 0 && share < 1 ? "<1%" : `${Math.round(share)}%`;
}

/** @param {number} milliseconds */
export function duration(milliseconds) {
  if (milliseconds < 1000) return `${Math.max(Math.round(milliseconds), 0)} ms`;
  const seconds = Math.floor(milliseconds / 1000);
  const [minutes, hours, days] = [60, 3600, 86400].map((unit) => Math.floor(seconds / unit));
  if (days > 0) return `${days}d ${hours % 24}h`;
  if (hours > 0) return `${hours}h ${minutes % 60}m`;
  return minutes > 0 ? `${minutes}m ${seconds % 60}s` : `${seconds}s`;
}

/** @param {number[]} parts */
function padded(...parts) {
  return parts.map((part) => String(part).padStart(2, "0"));
}

/**
 * "14:03:59", in the viewer's time zone.
 * @param {number} time
 */
export function clock(time) {
  const date = new Date(time);
  return padded(date.getHours(), date.getMinutes(), date.getSeconds()).join(":");
}

/**
 * "2030-01-31 14:03:59".
 * @param {number} time
 */
export function stamp(time) {
  const date = new Date(time);
  const day = padded(date.getFullYear(), date.getMonth() + 1, date.getDate()).join("-");
  return `${day} ${clock(time)}`;
}

/**
 * "2 cores, 4 GiB, 1 gpu".
 * @param {Shape | Capacity} amounts
 */
export function shape({cores, memory_mib, resources}) {
  const custom = Object.entries(resources).map(
    ([name, amount]) => `${Array.isArray(amount) ? amount.length : amount} ${name}`,
  );
  return [cores && count(cores, "core"), memory_mib && memory(memory_mib), ...custom]
    .filter(Boolean)
    .join(", ");
}

/** @param {string} text */
export function capitalized(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * The daemons' messages are clauses.
 * @param {string} clause
 */
export function sentence(clause) {
  return capitalized(clause.replace(/[^.]$/, "$&."));
}

/**
 * Why a job ended. A driver's message has no subject, and an application's may quote stderr.
 * @param {Job} job
 */
export function outcome(job) {
  const cause = job.message?.split(". Its stderr ends")[0];
  return cause && sentence("attempt" in job ? `it ${cause}` : cause);
}

/** @type {Record<number, string>} */
const SIGNALS = {
  1: "SIGHUP",
  2: "SIGINT",
  3: "SIGQUIT",
  4: "SIGILL",
  6: "SIGABRT",
  7: "SIGBUS",
  8: "SIGFPE",
  9: "SIGKILL",
  11: "SIGSEGV",
  13: "SIGPIPE",
  15: "SIGTERM",
};

/**
 * "exit code 1", or "signal 9 (SIGKILL)".
 * @param {Exit} exit
 */
export function ending({cause, code, signal}) {
  if (signal) return `signal ${signal}${SIGNALS[signal] ? ` (${SIGNALS[signal]})` : ""}`;
  return code === null ? cause.toLowerCase().replaceAll("_", " ") : `exit code ${code}`;
}
