// Polls the daemon, and shows what the address asks for.

import { get, Refusal } from "./api.js";
import { streamView } from "./detail.js";
import { byId, element, hasLostFocus, reveal, show } from "./dom.js";
import * as format from "./format.js";
import { historyView } from "./history.js";
import * as overview from "./overview.js";
import { keepFilters, linkTo, pin, route } from "./route.js";
import { badge } from "./states.js";
import { awaitResult, showRun, trayView } from "./tray.js";

/**
 * The views, by their key in the fragment. Each has:
 * - `start(refresh)`, called once;
 * - `load(name, fleet)`, which fetches, and gives a function that draws unless it is outdated;
 * - `showUnknown(name, lost)`, for the time before the first answer and while the daemon is lost.
 *   `lost` is then the last that was heard of the fleet, if anything.
 */
const VIEWS = new Map([
  ["stream", streamView],
  ["history", historyView],
  ["tray", trayView],
]);
const POLL_MS = 1000;
const HIDDEN_POLL_MS = 10_000;
const RESULT_MS = 5000; // from the closing of the listener to a burn-in's result, at most
const narrow = matchMedia("(max-width: 859px)");

let round = 0;
let timer;
let heard; // the fleet's last status, with the time that it came `at`
let isLost = false;
let awaited = null; // a burn-in's result, while it is being waited for
let hasEnded = false;

async function refresh() {
  clearTimeout(timer);
  if (hasEnded) return;
  const own = ++round;
  try {
    const fleet = await get("status", overview.query());
    if (own !== round) return;
    if (fleet.burn_in) followBurnIn();
    if (!VIEWS.has(route().view) && !narrow.matches && fleet.streams.length) {
      // The worst stream opens by itself, and then stays, whatever else fails.
      pin(linkTo(fleet.streams[0].name));
      markRoute();
    }
    const { view, name } = route();
    const draw = await (VIEWS.get(view) ?? streamView).load(name, fleet);
    if (own !== round) return;
    showLive(fleet);
    draw();
  } catch (error) {
    if (awaited && error.name !== "TimeoutError") {
      await Promise.race([awaited, new Promise((resolve) => setTimeout(resolve, RESULT_MS))]);
    }
    if (own !== round) return;
    showLost(error);
  }
  timer = setTimeout(refresh, document.hidden ? HIDDEN_POLL_MS : POLL_MS);
}

function followBurnIn() {
  if (!heard && !VIEWS.has(route().view)) {
    pin("#tray");
    markRoute();
  }
  // A browser has few connections to a server, which idle tabs must not use up.
  const isWanted = () => !document.hidden || route().view === "tray";
  awaited ??= awaitResult(isWanted).then((result) => {
    awaited = null;
    if (result) showEnd(result);
  });
}

function showEnd(result) {
  hasEnded = true;
  round++;
  const word = result.phase === "finished" ? "Finished" : "Unfinished";
  document.title = `(${word.toLowerCase()}) rngwatch`;
  document.body.classList.add("ended");
  byId("lost").hidden = true;
  byId("confirm").close();
  show(byId("connection"), word);
  pin("#tray");
  markRoute();
  showRun(result);
}

function showLive(fleet) {
  [heard, isLost] = [{ ...fleet, at: Date.now() / 1000 }, false];
  const troubled = fleet.counts.alarm + fleet.counts.silent;
  document.title = troubled ? `(${format.count(troubled)}) rngwatch` : "rngwatch";
  byId("lost").hidden = true;
  byId("to-tray").hidden = !fleet.burn_in;
  const time = element("span", { class: "clock" }, ` · ${format.clock(heard.at)}`);
  show(byId("connection"), fleet.ready ? "Live" : "Not ready", time);
  overview.showFleet(fleet);
}

function showLost(error) {
  if (!(error instanceof Refusal)) console.warn(error);
  isLost = true;
  const reason = error instanceof Refusal ? `: ${error.message}` : "";
  const since = heard ? ` Nothing is known since ${format.moment(heard.at)}.` : "";
  document.title = "(offline) rngwatch";
  byId("lost").hidden = false;
  show(byId("lost"), `Lost the daemon${reason}.${since} Trying again…`);
  show(byId("connection"), badge("silent", "Offline", "alarm"));
  overview.showUnknown(heard);
  showUnknown();
}

function showUnknown() {
  const { view, name } = route();
  if (VIEWS.has(view)) VIEWS.get(view).showUnknown(name, isLost ? (heard ?? {}) : null);
  else reveal(null);
}

function markRoute() {
  const { view, name } = route();
  const tab = byId(`to-${view}`) ?? byId("to-stream");
  document.body.classList.toggle("chosen", VIEWS.has(view));
  for (const link of tab.parentNode.children) link.ariaCurrent = String(link === tab);
  overview.markCurrent(view === "stream" ? name : null);
}

function navigate(event) {
  if (hasEnded) return;
  keepFilters();
  markRoute();
  showUnknown();
  byId("pane").scrollTop = 0;
  if (event && hasLostFocus()) {
    if (VIEWS.has(route().view)) byId("pane").focus();
    else overview.focusList();
  }
  refresh();
}

overview.start(refresh);
for (const view of VIEWS.values()) view.start(refresh);
addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", refresh);
navigate();
