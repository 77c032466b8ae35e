// Alarms in words: the active ones of a stream, and lists of past ones.

import { element } from "./dom.js";
import * as format from "./format.js";
import { linkTo } from "./route.js";
import { alarmBadge, alarmTone } from "./states.js";

export function verdicts({ alarms, state, summary, time }) {
  const verdict = (tone, ...children) =>
    element("div", { class: "verdict", "data-tone": tone }, ...children);
  const sentence = (text) => element("p", { class: "sentence" }, format.sentence(text));
  if (!alarms.length) return [verdict(state, sentence(summary))];
  return alarms.map((alarm) =>
    verdict(
      alarmTone(alarm),
      alarmBadge(alarm),
      ...sentences(alarm).map(sentence),
      times(alarm, time),
    ),
  );
}

export function alarmList(alarms, now, { named = false } = {}) {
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
        named && link(alarm),
        ...sentences(alarm).map((text) => element("p", {}, format.sentence(text))),
        times(alarm, now),
      ),
    ),
  );
}

function sentences({ causes, summary }) {
  return causes.length > 1 ? causes.map((cause) => cause.summary) : [summary];
}

function times({ kind, onset, opened, cleared, ending, reopenings, at_bit }, now) {
  const parts = [
    `Began about ${format.moment(onset)}`,
    `raised ${format.moment(opened)}${kind === "quality" ? ` at bit ${format.count(at_bit)}` : ""}`,
    cleared ? `${ending} ${format.moment(cleared)}` : `active for ${format.duration(now - opened)}`,
    reopenings && `came back ${reopenings === 1 ? "once" : `${reopenings} times`}`,
  ];
  return element("p", { class: "quiet" }, parts.filter(Boolean).join(" · "));
}
