// Alarms in words: the active ones of a stream, and lists of past ones.

import { element } from "./dom.js";
import * as format from "./format.js";
import { linkTo } from "./route.js";
import { alarmBadge, alarmTone, lastSeen, streamTone } from "./states.js";

const verdict = (tone, ...children) =>
  element("div", { class: "verdict", "data-tone": tone }, ...children);
const sentence = (text) => element("p", { class: "sentence" }, format.sentence(text));

/** With what was last heard of the `stream`, and when, if anything was. */
export function unknownVerdict(stream, heardAt) {
  const last = stream && `${lastSeen(stream)} at ${format.moment(heardAt)}`;
  return verdict(
    "unknown",
    sentence("the daemon does not answer, so this stream's state is unknown"),
    last && element("p", { class: "quiet" }, format.printable(`${last}: ${stream.summary}`)),
  );
}

export function verdicts(stream) {
  const { alarms, state, summary, time, noise, standing } = stream;
  const active = alarms.map((alarm) =>
    verdict(
      alarmTone(alarm),
      alarmBadge(alarm),
      ...sentences(alarm).map(sentence),
      times(alarm, time, stream),
    ),
  );
  // Without an alarm, the summary gives the unit's verdict.
  const unit = active.length && standing?.reason && `${standing.state} in the burn-in`;
  return [
    unit && verdict(streamTone(stream), sentence(`${unit}: ${standing.reason}`)),
    ...(active.length ? active : [verdict(state, sentence(summary))]),
    noise?.drift_note && verdict("learning", sentence(noise.drift_note)),
  ];
}

/** Without a `stream` they go under their streams' names. `now` is null if the daemon is lost. */
export function alarmList(alarms, now, stream) {
  if (!alarms.length) return [element("p", { class: "quiet" }, "None.")];
  const link = ({ stream }) =>
    element("a", { href: linkTo(stream) }, element("bdi", {}, format.printable(stream)));
  return alarms.map((alarm) =>
    element(
      "div",
      { class: "past" },
      element("div", {}, alarmBadge(alarm)),
      element(
        "div",
        {},
        !stream && link(alarm),
        ...sentences(alarm).map((text) => element("p", {}, format.sentence(text))),
        times(alarm, now, stream),
      ),
    ),
  );
}

export function sentences({ causes, summary }) {
  return causes.length > 1 ? causes.map((cause) => cause.summary) : [summary];
}

/** When an active alarm's fault began, or last came back. */
export function since({ onset, spans }, now) {
  const [words, time] = spans.length > 1 ? ["Again since", spans.at(-1)[0]] : ["Since", onset];
  return `${words} ${format.moment(time)} (${format.duration(now - time)})`;
}

function times({ kind, onset, opened, cleared, ending, reopenings, spans, at_bit }, now, stream) {
  const place = stream && kind === "quality" ? ` at ${format.place(stream, at_bit)}` : "";
  const active = now ? `active for ${format.duration(now - spans.at(-1)[0])}` : "may be active";
  const parts = [
    `Began about ${format.moment(onset)}`,
    `raised ${format.moment(opened)}${place}`,
    reopenings && `came back ${reopenings === 1 ? "once" : `${reopenings} times`}`,
    cleared ? `${ending} ${format.moment(cleared)}` : active,
  ];
  return element("p", { class: "quiet" }, parts.filter(Boolean).join(" · "));
}
