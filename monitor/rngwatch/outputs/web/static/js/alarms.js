// Alarms in words: the active ones of a stream, and lists of past ones.

import { element } from "./dom.js";
import * as format from "./format.js";
import { linkTo } from "./route.js";
import { alarmBadge, alarmTone } from "./states.js";

export function verdicts(stream) {
  const { alarms, state, summary, time, noise } = stream;
  const verdict = (tone, ...children) =>
    element("div", { class: "verdict", "data-tone": tone }, ...children);
  const sentence = (text) => element("p", { class: "sentence" }, format.sentence(text));
  const active = alarms.map((alarm) =>
    verdict(
      alarmTone(alarm),
      alarmBadge(alarm),
      ...sentences(alarm).map(sentence),
      times(alarm, time, stream),
    ),
  );
  return [
    ...(active.length ? active : [verdict(state, sentence(summary))]),
    noise?.drift_note && verdict("learning", sentence(noise.drift_note)),
  ];
}

/** The alarms of one `stream`, or without one, those of any under their streams' names. */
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

function sentences({ causes, summary }) {
  return causes.length > 1 ? causes.map((cause) => cause.summary) : [summary];
}

function times({ kind, onset, opened, cleared, ending, reopenings, at_bit }, now, stream) {
  const place = stream && kind === "quality" ? ` at ${format.place(stream, at_bit)}` : "";
  const parts = [
    `Began about ${format.moment(onset)}`,
    `raised ${format.moment(opened)}${place}`,
    cleared ? `${ending} ${format.moment(cleared)}` : `active for ${format.duration(now - opened)}`,
    reopenings && `came back ${reopenings === 1 ? "once" : `${reopenings} times`}`,
  ];
  return element("p", { class: "quiet" }, parts.filter(Boolean).join(" · "));
}
