// The list of streams, its search and its filters. The daemon does the sorting and the searching.

import { byId, element, icon, meter, show } from "./dom.js";
import * as format from "./format.js";
import { linkTo } from "./route.js";
import { badge, LABELS, streamBadge, streamTone } from "./states.js";

const ROWS_A_STEP = 100;
const OPEN_NOTICES = 3;
const search = byId("search");
const list = byId("streams");

let state = "";
let limit = ROWS_A_STEP;
let rows = new Map();

export const overviewQuery = () => ({ search: search.value, state, limit });

export function watchOverview(refresh) {
  const narrowDown = () => {
    limit = ROWS_A_STEP;
    refresh();
  };
  search.addEventListener("input", narrowDown);
  for (const key of Object.keys(LABELS)) {
    const button = element("button", { id: `only-${key}`, "data-tone": key });
    button.addEventListener("click", () => {
      state = state === key ? "" : key;
      narrowDown();
    });
    byId("filters").append(button);
  }
  byId("more").addEventListener("click", () => {
    limit *= 2;
    refresh();
  });
  document.addEventListener("keydown", onKey);
}

export function showOverview(fleet) {
  for (const [key, label] of Object.entries(LABELS)) {
    const button = byId(`only-${key}`);
    button.ariaPressed = String(state === key);
    button.classList.toggle("none", !fleet.counts[key]);
    show(button, icon(key), element("b", {}, format.count(fleet.counts[key])), label.toLowerCase());
  }
  showNotices(fleet.notices);
  showRows(fleet.streams);
  const shown = fleet.streams.length;
  const part = `Showing the worst ${format.count(shown)} of ${format.count(fleet.matching)}.`;
  const none = search.value || state ? "No stream matches." : "No streams yet.";
  show(byId("shown"), shown < fleet.matching ? part : !shown && none);
  byId("more").hidden = shown === fleet.matching;
}

export function markCurrent(name) {
  for (const [own, row] of rows) row.firstChild.ariaCurrent = String(own === name);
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
function showRows(streams) {
  const focused = document.activeElement;
  const newRow = (name) => element("li", {}, element("a", { class: "row", href: linkTo(name) }));
  rows = new Map(streams.map(({ name }) => [name, rows.get(name) ?? newRow(name)]));
  for (const stream of streams) fillRow(rows.get(stream.name).firstChild, stream);
  const wanted = [...rows.values()];
  if (wanted.length !== list.children.length || wanted.some((row, i) => row !== list.children[i])) {
    list.replaceChildren(...wanted);
    if (list.contains(focused)) focused.focus({ preventScroll: true });
  }
}

function fillRow(link, stream) {
  const name = format.printable(stream.name);
  const progress =
    stream.state === "learning"
      ? meter(stream.learning, `learned: ${format.percent(stream.learning)}`)
      : stream.state === "healthy" &&
        meter(stream.evidence, `evidence: ${format.evidence(stream.evidence)} of the threshold`);
  const shut = stream.gate?.why ? `The gate is shut, as ${stream.gate.why}. ` : "";
  const drift = stream.noise?.drift_note ? `. ${stream.noise.drift_note}` : "";
  link.dataset.tone = streamTone(stream);
  show(
    link,
    element("bdi", { class: "name", title: name }, name),
    streamBadge(stream),
    element("span", { class: "summary" }, shut + format.sentence(stream.summary + drift)),
    element("span", { class: "figures" }, format.rate(stream.rate), progress),
  );
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || byId("confirm").open) return;
  const stops = [search, ...list.querySelectorAll("a")];
  const at = stops.indexOf(event.target);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "/" && at !== 0) search.focus();
  else if (event.key === "Enter" && at === 0) stops[1]?.click();
  else if (step && at >= 0) stops[at + step]?.focus();
  else return;
  event.preventDefault();
}
