// Polls the daemon, and shows what the address asks for.

import { offerActions } from "./actions.js";
import { alarmList } from "./alarms.js";
import { get, Refusal } from "./api.js";
import { showStream } from "./detail.js";
import { byId, element, show } from "./dom.js";
import * as format from "./format.js";
import { markCurrent, overviewQuery, showOverview, watchOverview } from "./overview.js";
import { route } from "./route.js";
import { badge } from "./states.js";

const POLL_MS = 1000;
const HIDDEN_POLL_MS = 10_000;
const ALARMS_SHOWN = 200;
const narrow = matchMedia("(max-width: 859px)");

let round = 0;
let timer;
let heardAt;

async function refresh() {
  clearTimeout(timer);
  const own = ++round;
  const { stream, history } = route();
  try {
    const fleet = await get("status", overviewQuery());
    const worst = narrow.matches ? null : fleet.streams[0]?.name;
    const name = history ? null : (stream ?? worst);
    const draw = await (history ? loadHistory() : loadStream(name, fleet));
    if (own !== round) return;
    showOverview(fleet);
    markCurrent(name);
    draw();
    showLive(fleet);
  } catch (error) {
    if (own !== round) return;
    showLost(error);
  }
  timer = setTimeout(refresh, document.hidden ? HIDDEN_POLL_MS : POLL_MS);
}

async function loadHistory() {
  const { alarms, time } = await get("alarms", { limit: ALARMS_SHOWN });
  return () => {
    reveal("history");
    show(byId("all-alarms"), ...alarmList(alarms, time));
  };
}

async function loadStream(name, fleet) {
  if (name == null) {
    const any = Object.values(fleet.counts).some(Boolean);
    return () => explain(any ? "" : "No streams yet. Each appears here with its first bytes.");
  }
  try {
    const stream = await get("stream", { name });
    return () => {
      reveal("detail");
      showStream(stream);
    };
  } catch (error) {
    if (!error.missing) throw error;
    return () =>
      explain(`There is no stream “${format.printable(name)}”. It may have been retired.`);
  }
}

function reveal(part) {
  for (const id of ["nothing", "history", "detail"]) byId(id).hidden = id !== part;
}

function explain(text) {
  reveal("nothing");
  show(byId("nothing"), text);
}

function showLive({ counts, ready }) {
  heardAt = Date.now() / 1000;
  const troubled = counts.alarm + counts.silent;
  document.title = troubled ? `(${format.count(troubled)}) rngwatch` : "rngwatch";
  document.body.classList.remove("lost");
  byId("lost").hidden = true;
  const time = element("span", { class: "clock" }, ` · ${format.clock(heardAt)}`);
  show(byId("connection"), ready ? "Live" : "Not ready", time);
}

function showLost(error) {
  if (!(error instanceof Refusal)) console.warn(error);
  const reason = error instanceof Refusal ? `: ${error.message}` : "";
  const stale = heardAt ? ` What you see is from ${format.moment(heardAt)}.` : "";
  document.title = "(offline) rngwatch";
  document.body.classList.add("lost");
  byId("lost").hidden = false;
  show(byId("lost"), `Lost the daemon${reason}.${stale} Trying again…`);
  show(byId("connection"), badge("silent", "Offline", "alarm"));
}

function navigate() {
  const { stream, history } = route();
  document.body.classList.toggle("chosen", stream !== null || history);
  byId("to-streams").ariaCurrent = String(!history);
  byId("to-history").ariaCurrent = String(history);
  byId("pane").scrollTop = 0;
  if (narrow.matches) {
    reveal(null);
    byId("pane").focus();
  }
  refresh();
}

watchOverview(refresh);
offerActions(refresh);
addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", refresh);
navigate();
