// One stream: its verdict, its figures and its charts.

import { alarmList, verdicts } from "./alarms.js";
import { byId, element, meter, show } from "./dom.js";
import * as format from "./format.js";
import { showPictures } from "./pictures.js";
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
    ),
  );
  showTimeline(stream);
  showPictures(stream);
}

function facts(stream) {
  const { entropy, ideal_entropy: ideal } = stream;
  const estimate = (label, key) => [
    label,
    format.entropy(entropy?.[key]),
    entropy ? ideal[key] && `fair bits: ${format.entropy(ideal[key])}` : "not estimated yet",
  ];
  const troubles = Object.entries({
    "skipped lines": stream.skipped_lines,
    ...stream.transport_events,
  })
    .filter(([, count]) => count)
    .map(([reason, count]) => `${reason}: ${format.count(count)}`);
  return [
    ["Rate", format.rate(stream.rate), heard(stream)],
    estimate("Entropy (CTW)", "ctw"),
    estimate("Nearest neighbour", "nearest_neighbour"),
    estimate("Min-entropy", "min_entropy"),
    [
      "Analysed",
      format.scaled(stream.bits, "bit"),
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
    element("dd", {}, value, note && element("p", { class: "quiet" }, note)),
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
