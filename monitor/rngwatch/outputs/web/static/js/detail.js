// The view of one stream: its verdict, its figures and its charts.

import { aimActions, startActions, wordActions } from "./actions.js";
import { alarmList, unknownVerdict, verdicts } from "./alarms.js";
import { address, get } from "./api.js";
import { byId, element, hasLostFocus, meter, reveal, show } from "./dom.js";
import * as format from "./format.js";
import { showPictures } from "./pictures.js";
import { linkToHistory } from "./route.js";
import { showSamples } from "./samples.js";
import { streamBadge, unknownBadge } from "./states.js";
import { showTimeline } from "./timeline.js";

let shown;

export const streamView = {
  start(refresh) {
    startActions(refresh);
    byId("range").addEventListener("change", () => showTimeline(shown));
    byId("width").addEventListener("change", () => showPictures(shown));
  },

  async load(name, fleet) {
    wordActions(fleet.burn_in);
    if (name === null) {
      const any = Object.values(fleet.counts).some(Boolean);
      return () => explain(any ? "" : "No streams yet. Each appears here with its first bytes.");
    }
    try {
      const stream = await get("stream", { name });
      return () => showStream(stream);
    } catch (error) {
      if (!error.missing) throw error;
      return () =>
        explain(`There is no stream “${format.printable(name)}”. It may have been retired.`);
    }
  },

  /** Only the past stays on the screen, and only if it is this stream's. */
  showUnknown(name, lost) {
    const last = lost?.streams?.find((stream) => stream.name === name);
    reveal("detail");
    aimActions(null);
    show(byId("name"), format.printable(name ?? ""));
    show(byId("state"), lost && unknownBadge());
    show(byId("source"));
    show(byId("verdicts"), lost && unknownVerdict(last, lost.at));
    byId("facts").hidden = byId("save-baseline").hidden = true;
    byId("record").hidden = !lost || shown?.name !== name;
    byId("record").classList.add("stale");
  },
};

function explain(text) {
  const hadFocus = !hasLostFocus();
  reveal("nothing");
  aimActions(null);
  show(byId("nothing"), text);
  if (hadFocus && hasLostFocus()) byId("pane").focus();
}

function showStream(stream) {
  if (stream.name !== shown?.name) byId("width").value = "";
  shown = stream;
  const origin = [stream.source ?? "No source has brought it yet", stream.assumed_format];
  reveal("detail");
  aimActions(stream.name);
  byId("facts").hidden = byId("record").hidden = false;
  byId("record").classList.remove("stale");
  byId("evidence-note").hidden = stream.state !== "alarm";
  show(byId("name"), format.printable(stream.name));
  show(byId("state"), streamBadge(stream));
  show(byId("source"), format.printable(origin.filter(Boolean).join(" · ")));
  show(byId("verdicts"), ...verdicts(stream));
  show(byId("facts"), ...facts(stream).map(fact));
  show(byId("families"), ...families(stream.evidence_by_family));
  showPastAlarms(stream);
  showTimeline(stream);
  showPictures(stream);
  showSamples(stream);
  offerBaseline(stream);
}

function showPastAlarms(stream) {
  const { name, history, history_count: count, time } = stream;
  const past = history.filter((alarm) => alarm.cleared);
  const all = element("a", { href: linkToHistory(name) }, `All ${format.count(count)} alarms`);
  show(byId("past-alarms"), ...alarmList(past, time, stream), count > history.length && all);
}

function offerBaseline({ name, noise }) {
  const link = byId("save-baseline");
  link.hidden = !noise?.has_baseline;
  link.href = address("baseline", { name });
  link.download = `${name.replace(/[^\p{L}\p{N}-]+/gu, "_").slice(-60)}.baseline`;
}

function facts(stream) {
  const troubles = Object.entries({
    "skipped lines": stream.skipped_lines,
    ...stream.transport_events,
  })
    .filter(([, count]) => count)
    .map(([reason, count]) => `${reason}: ${format.count(count)}`);
  return [
    ["Rate", format.rate(stream.rate), heard(stream)],
    ...entropyFacts(stream),
    [
      "Analysed",
      format.width(stream) > 1
        ? `${format.scaled(Math.floor(stream.bits / format.width(stream)), "")} samples`
        : format.scaled(stream.bits, "bit"),
      stream.bits && `exact tree saw ${format.percent(stream.coverage)}`,
    ],
    [
      "Dropped",
      format.scaled(stream.dropped_bytes, "B"),
      troubles.join(", ") || `of ${format.scaled(stream.received_bytes, "B")}`,
    ],
    ...(stream.gate ? gateFacts(stream) : []),
  ];
}

function entropyFacts(stream) {
  const { entropy, ideal_entropy: ideal, noise } = stream;
  const figure = (value) => format.entropy(stream, value);
  const ofBit = (value) => figure(format.perSample(stream, value));
  const withUnit = (text) => [text, " ", element("small", {}, format.entropyUnit(stream))];
  const estimate = (label, key, note) => {
    if (entropy?.[key] == null) return [label, figure(null), entropy ? "does not apply" : "none yet"];
    // Raw noise is not meant to score like fair bits.
    const fair = !noise?.raw && `fair bits: ${ofBit(ideal[key])}`;
    return [label, withUnit(ofBit(entropy[key])), note || fair];
  };
  const interval = noise && `${figure(noise.min_entropy_low)} to ${figure(noise.min_entropy_high)}`;
  const learned = noise?.baseline_min_entropy && `baseline: ${figure(noise.baseline_min_entropy)}`;
  return [
    estimate("Entropy (CTW)", "ctw"),
    estimate("Nearest neighbour", "nearest_neighbour"),
    estimate("Min-entropy", "min_entropy", [interval, learned].filter(Boolean).join("; ")),
    ...(noise?.floor ? [["Floor", withUnit(figure(noise.floor))]] : []),
  ];
}

function gateFacts({ gate, forwarded_bytes: forwarded }) {
  const reasons = Object.entries(gate.withheld_by_reason).map(
    ([reason, size]) => `${reason.replaceAll("_", " ")}: ${format.scaled(size, "B")}`,
  );
  return [
    ["Gate", gate.open ? "Open" : "Shut", gate.why],
    ["Forwarded", format.scaled(forwarded, "B")],
    ["Withheld", format.scaled(gate.withheld_bytes, "B"), reasons.join(", ")],
  ];
}

function heard({ last_data, time }) {
  if (!last_data) return "no data yet";
  return time - last_data < 2
    ? "data is arriving"
    : `data ${format.duration(time - last_data)} ago`;
}

const fact = ([label, value, note]) =>
  element(
    "div",
    {},
    element("dt", {}, label),
    element("dd", {}, ...[value].flat(), note && element("p", { class: "quiet" }, note)),
  );

function families(evidence) {
  const items = Object.entries(evidence).map(([family, share]) =>
    element(
      "li",
      share >= 1 ? { "data-tone": "alarm" } : {},
      element(
        "p",
        {},
        element("span", {}, family.replaceAll("_", " ")),
        element("span", {}, format.evidence(share)),
      ),
      meter(share, "share of the threshold"),
    ),
  );
  return items.length ? items : [element("li", { class: "quiet" }, "None yet.")];
}
