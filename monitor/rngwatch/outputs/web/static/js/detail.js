// One stream: its verdict, its figures and its charts.

import { alarmList, verdicts } from "./alarms.js";
import { address } from "./api.js";
import { byId, element, meter, show } from "./dom.js";
import * as format from "./format.js";
import { showPictures } from "./pictures.js";
import { showSamples } from "./samples.js";
import { streamBadge } from "./states.js";
import { showTimeline } from "./timeline.js";

let shown;

export const shownName = () => shown.name;

for (const id of ["range", "width"]) byId(id).addEventListener("change", () => showStream(shown));

export function showStream(stream) {
  if (stream.name !== shown?.name) byId("width").value = "";
  shown = stream;
  const origin = [stream.source ?? "No source has brought it yet", stream.assumed_format];
  show(byId("name"), format.printable(stream.name));
  show(byId("state"), streamBadge(stream));
  show(byId("source"), format.printable(origin.filter(Boolean).join(" · ")));
  show(byId("verdicts"), ...verdicts(stream));
  show(byId("facts"), ...facts(stream).map(fact));
  show(byId("families"), ...families(stream.evidence_by_family));
  show(
    byId("past-alarms"),
    ...alarmList(
      stream.history.filter((a) => a.cleared),
      stream.time,
      stream,
    ),
  );
  showTimeline(stream);
  showPictures(stream);
  showSamples(stream);
  offerBaseline(stream);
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
  const withUnit = (text) => [text, element("small", {}, ` ${format.entropyUnit(stream)}`)];
  const estimate = (label, key, note) => {
    if (entropy?.[key] == null) return [label, figure(null), entropy ? "does not apply" : "none yet"];
    return [label, withUnit(ofBit(entropy[key])), note || `fair bits: ${ofBit(ideal[key])}`];
  };
  const interval = noise && `${figure(noise.min_entropy_low)} to ${figure(noise.min_entropy_high)}`;
  const learned = noise?.baseline_min_entropy && `baseline: ${figure(noise.baseline_min_entropy)}`;
  return [
    estimate("Entropy (CTW)", "ctw"),
    estimate("Nearest neighbour", "nearest_neighbour"),
    estimate("Min-entropy", "min_entropy", interval),
    ...(noise?.floor ? [["Floor", withUnit(figure(noise.floor)), learned]] : []),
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
