// The list of streams, its search and its filters. The daemon does the sorting and the searching.

import { sentences, since } from "./alarms.js";
import { get } from "./api.js";
import { byId, element, meter, show } from "./dom.js";
import * as format from "./format.js";
import { Listing } from "./listing.js";
import { linkTo } from "./route.js";
import { badge, lastSeen, STATES, streamBadge, streamTone, unknownBadge } from "./states.js";

const OPEN_NOTICES = 3;
const search = byId("search");
const list = byId("streams");

let listing;
let rows = new Map();
let current = null; // the name of the stream that is open
let visited = null; // that of the last one to be opened or focused

export const query = () => listing.query();

export function start(refresh) {
  const choices = Object.fromEntries(STATES.map((state) => [state, state]));
  listing = new Listing({ prefix: "", key: "state", choices }, refresh);
  document.addEventListener("keydown", onKey);
  list.addEventListener("focusin", ({ target }) => {
    visited = target.dataset.name;
    markRows();
  });
}

export function showFleet({ counts, notices, streams, matching, time }) {
  const which = query().search ? "first" : "worst";
  const part = `Showing the ${which} ${format.count(streams.length)} of ${format.count(matching)}.`;
  const none = listing.isNarrowed ? "No stream matches." : "No streams yet.";
  const hasMore = streams.length < matching;
  listing.show(counts, hasMore ? part : !matching && none, hasMore);
  showNotices(notices);
  showRows(streams, (stream) => liveRow(stream, time));
}

/** Keep the names of the last `fleet`, if there was one, but vouch for no state. */
export function showUnknown(fleet) {
  listing.show(null);
  showNotices([]);
  showRows(fleet?.streams ?? [], (stream) => [
    unknownBadge(),
    element("span", { class: "summary" }, `${lastSeen(stream)}.`),
  ]);
}

export function markCurrent(name) {
  [current, visited] = [name, name ?? visited];
  markRows();
}

export const focusList = () => (tabStop() ?? search).focus();

/** Only one row is a stop for the Tab key, so that what follows the list is near. */
const tabStop = () => (rows.get(visited) ?? list.firstChild)?.firstChild;

function markRows() {
  for (const [name, { firstChild: link }] of rows) {
    link.ariaCurrent = String(name === current);
    link.tabIndex = link === tabStop() ? 0 : -1;
  }
}

/** A rack of sources that are down must not push the streams off the screen. */
function showNotices(notices) {
  const items = notices.map(({ kind, title, text }) => {
    const tone = kind === "source" ? "silent" : "unchecked";
    return element(
      "li",
      { class: "notice", "data-tone": tone },
      badge(tone, title),
      format.printable(text),
    );
  });
  const rest = items.splice(OPEN_NOTICES);
  show(byId("notices"), ...items);
  show(byId("other-notices"), ...rest);
  show(byId("other-count"), `${format.count(rest.length)} more`);
  byId("folded").hidden = !rest.length;
}

/** A stream keeps its row, and the focus stays with it when the order changes. */
function showRows(streams, contentOf) {
  const focused = document.activeElement;
  const newRow = (name) =>
    element("li", {}, element("a", { class: "row", href: linkTo(name), "data-name": name }));
  rows = new Map(streams.map(({ name }) => [name, rows.get(name) ?? newRow(name)]));
  for (const stream of streams) {
    const name = format.printable(stream.name);
    const title = element("bdi", { class: "name", title: name }, name);
    show(rows.get(stream.name).firstChild, title, ...contentOf(stream));
  }
  const wanted = [...rows.values()];
  if (wanted.length !== list.children.length || wanted.some((row, i) => row !== list.children[i])) {
    list.replaceChildren(...wanted);
    if (list.contains(focused)) focused.focus({ preventScroll: true });
  }
  markRows();
}

function liveRow(stream, now) {
  const { state, gate, noise, standing } = stream;
  // A verdict's reason, or a fault that lasts, is not to be read beside one that has gone.
  const alarms = standing?.reason ? [] : stream.alarms.filter(({ held }, i) => !held || !i);
  const progress =
    state === "learning"
      ? meter(stream.learning, `learned: ${format.percent(stream.learning)}`)
      : state === "healthy" &&
        meter(stream.evidence, `evidence: ${format.evidence(stream.evidence)} of the threshold`);
  const lines = [
    ...(alarms.length ? alarms.map(gravestCause) : [standing?.reason || stream.summary]),
    noise?.drift_note,
    gate?.why && `the gate is shut, as ${gate.why}`,
  ];
  const text = lines.filter(Boolean).map((line) => format.sentence(line).replace(/\.?$/, "."));
  const time = alarms.length > 0 && element("span", { class: "since" }, since(alarms[0], now));
  const summary = element("span", { class: "summary" }, text.join(" "));
  return [
    streamBadge(stream),
    time || summary,
    element(
      "span",
      { class: "figures", "data-tone": streamTone(stream) },
      format.rate(stream.rate),
      progress,
    ),
    time && summary,
  ];
}

function gravestCause(alarm) {
  const [first, ...rest] = sentences(alarm);
  return rest.length ? `${first} (and ${rest.length} more)` : first;
}

/** The list on the screen may be the answer to fewer letters than have been typed. */
async function openBestMatch() {
  const { streams } = await get("status", { ...query(), limit: 1 }).catch(() => ({ streams: [] }));
  if (streams.length) location.hash = linkTo(streams[0].name);
}

function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (byId("confirm").open) return;
  const stops = [search, ...list.querySelectorAll("a")];
  const at = stops.indexOf(target);
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (key === "/" && !target.matches("input")) search.focus();
  else if (key === "Enter" && at === 0) openBestMatch();
  else if (step && at >= 0) stops[at + step]?.focus();
  else return;
  event.preventDefault();
}
