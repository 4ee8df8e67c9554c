// The master's page: which view each URL shows.

import {send} from "./api.js";
import {caller, site} from "./caller.js";
import {h} from "./dom.js";
import * as format from "./format.js";
import {applicationView, driverView} from "./job_view.js";
import {listView, searchView} from "./lists.js";
import {refresh, show} from "./live.js";
import {overview} from "./overview.js";
import {queuesView} from "./queues_view.js";
import {href, route} from "./route.js";
import {shell, tab} from "./shell.js";
import {command, empty, searchField} from "./widgets.js";
import {workerView} from "./worker_view.js";

const SECTIONS = ["overview", "drivers", "applications", "workers", "queues"];
const DETAILS = {drivers: driverView, applications: applicationView, workers: workerView};

/** @param {string[]} path */
function viewOf([section = "overview", id]) {
  if (section === "drivers" || section === "applications" || section === "workers") {
    return id ? DETAILS[section](id) : listView(section);
  }
  if (section === "overview") return overview();
  if (section === "queues") return queuesView();
  if (section === "search") return searchView();
  return empty("There is no such page", h("a", {href: href([])}, "Go to the overview"));
}

/** @param {Error} refusal */
function signedOut(refusal) {
  return h(
    "div.card.signed-out",
    null,
    h("h1", null, "Sign in"),
    h("p", null, "Run this where you can reach the cluster, and open the link that it prints."),
    command("kindling ui"),
    h("p.faint", null, format.sentence(refusal.message)),
  );
}

function searchBox() {
  /** @param {SubmitEvent & {target: HTMLFormElement}} event */
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = href(["search"], {q: String(new FormData(event.target).get("q"))});
    event.target.reset();
    event.target.querySelector("input")?.blur();
  };
  return h("form.search.wide", {role: "search", onsubmit}, searchField("Find a job or worker"));
}

/** @param {Caller} who */
function account(who) {
  const signOut = () => send("signout", "POST").then(refresh, refresh);
  return [
    h(
      "span.account",
      {title: `Signed in by ${who.proof}`},
      who.name ?? who.proof,
      h("span.faint", null, who.role === "daemon" ? "admin" : who.role),
    ),
    who.proof === "session" && h("button.button", {onclick: signOut}, "Sign out"),
  ];
}

show(() => {
  const frame = {
    daemon: "master",
    advice: "Check that the master runs, or open another master's page.",
  };
  const {data: who, error} = caller();
  if (error?.isRefusal) return shell(frame, signedOut(error));
  const {path} = route();
  const tabs = SECTIONS.map((section, position) =>
    tab(
      format.capitalized(section),
      href(position === 0 ? [] : [section]),
      section === (path[0] ?? "overview"),
      `g ${section[0]}`,
    ),
  );
  const tools = [searchBox(), who && account(who)];
  // Nothing else is asked for until the caller is known, as each refusal goes into the audit log.
  return shell({...frame, name: who && site()?.title, tabs, tools}, who && viewOf(path));
});
