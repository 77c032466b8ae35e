// The view of a burn-in: its progress, each unit's verdict so far, its plan, and its result.

import { get } from "./api.js";
import { byId, element, meter, reveal, show } from "./dom.js";
import * as format from "./format.js";
import { linkTo } from "./route.js";
import { standingBadge, TONE_OF_STANDING, unknownBadge } from "./states.js";

const LONGEST_WAIT_MS = 60_000;

let latest;

export const trayView = {
  start() {},

  async load(_, fleet) {
    if (!fleet.burn_in) return () => explain("This daemon runs no burn-in.");
    const run = await get("burn-in");
    return () => showRun(run);
  },

  /** A failure is final. Of the other units nothing is known without the daemon. */
  showUnknown(_, lost) {
    reveal(lost ? "tray" : null);
    if (!lost) return;
    const text = "The burn-in does not answer. If it has stopped, its report says how it ended.";
    showProgress("unknown", text);
    const asKnown = (unit) => (unit.state === "failed" ? unit : { ...unit, state: null, reason: "" });
    show(byId("units"), ...(latest?.units ?? []).map((unit) => tile(asKnown(unit), false)));
  },
};

const hasEnded = ({ phase }) => phase === "finished" || phase === "interrupted";

/** The result, or null if the daemon is lost. It holds each request, and answers as it exits. */
export async function awaitResult(isWanted) {
  while (isWanted()) {
    const run = await get("burn-in", { wait: "end" }, LONGEST_WAIT_MS).catch(() => null);
    if (!run || hasEnded(run)) return run;
  }
  return null;
}

export function showRun(run) {
  latest = run;
  const { lot, station, operator, counts, plan, units } = run;
  const crew = [station && `Station ${station}`, operator && `Operator ${operator}`];
  const tally = Object.entries(counts).map(([state, count]) =>
    standingBadge(state, `${format.count(count)} ${state}`),
  );
  const [worst] = Object.keys(counts);
  reveal("tray");
  show(byId("tray-lot"), lot && `of lot ${format.printable(lot)}`);
  show(byId("tray-crew"), format.printable(crew.filter(Boolean).join(" · ")));
  showProgress(
    hasEnded(run) ? TONE_OF_STANDING[worst ?? "inconclusive"] : "learning",
    format.printable(headline(run)),
    run.phase !== "finished" && meter(run.progress, `${format.percent(run.progress)} of the run`),
    element("p", { class: "tally" }, ...tally),
  );
  show(byId("units"), ...units.map((unit) => tile(unit, !hasEnded(run))));
  show(byId("plan"), ...plan.map(setting));
}

function explain(text) {
  reveal("nothing");
  show(byId("nothing"), text);
}

function showProgress(tone, text, ...more) {
  byId("tray-progress").dataset.tone = tone;
  show(byId("tray-progress"), element("p", { class: "sentence" }, text), ...more);
}

function headline({ phase, elapsed, left, report }) {
  const time = format.span(elapsed);
  const end = left === null ? "" : `, about ${format.span(left)} left`;
  const until = left ? ` (until ${format.moment(Date.now() / 1000 + left)})` : "";
  return {
    waiting: "Waiting for the first data, which starts the clock.",
    running: `Running for ${time}${end}${until}. No unit passes before the end.`,
    finished: `Finished after ${time}. The report is in ${report}.`,
    interrupted: `Unfinished after ${time}: the same command resumes it. The report so far is in ${report}.`,
  }[phase];
}

function tile({ name, serial, state, reason, bits, rate, progress }, isLive) {
  const title = element("bdi", {}, format.printable(name));
  const figures = [serial, format.scaled(bits, "bit"), rate !== null && format.rate(rate)];
  const share = `${format.percent(progress)} of the bits that a pass takes`;
  return element(
    "li",
    { class: `card unit${reason ? " explained" : ""}`, "data-tone": TONE_OF_STANDING[state] ?? "unknown" },
    element(
      "p",
      { class: "unit-top" },
      isLive ? element("a", { href: linkTo(name) }, title) : title,
      state ? standingBadge(state) : unknownBadge(),
    ),
    reason && element("p", {}, format.printable(reason)),
    element("p", { class: "quiet" }, format.printable(figures.filter(Boolean).join(" · "))),
    state === "running" && progress < 1 && meter(progress, share),
  );
}

const setting = ([title, value]) =>
  element("div", {}, element("dt", {}, title), element("dd", {}, value));
