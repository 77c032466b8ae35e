// How each state looks: a shape and a word as well as a colour.

import { element, icon } from "./dom.js";
import * as format from "./format.js";

export const STATES = ["alarm", "silent", "unchecked", "learning", "healthy"];
export const STATE_OF_KIND = { quality: "alarm", silence: "silent", transport: "unchecked" };

export const badge = (state, label, tone = state) =>
  element("span", { class: "badge", "data-tone": tone }, icon(state), label);

export const unknownBadge = () => badge("unchecked", "Unknown", "unknown");

export const alarmTone = ({ kind, severity }) =>
  kind === "quality" && severity === "warning" ? "warning" : STATE_OF_KIND[kind];

export function alarmBadge(alarm) {
  const label = `${format.sentence(alarm.severity)} · ${alarm.kind}`;
  return badge(STATE_OF_KIND[alarm.kind], label, alarmTone(alarm));
}

// A stream looks like its gravest alarm, which the daemon lists first.

export const streamTone = ({ state, alarms: [alarm] }) => (alarm ? alarmTone(alarm) : state);

function streamLabel({ state, alarms: [alarm] }) {
  if (alarm?.kind === "quality") return format.sentence(alarm.severity);
  if (alarm?.kind !== "silence") return format.sentence(alarm ? "unchecked" : state);
  if (alarm.held) return "Recovering";
  return alarm.predictor === "rate" ? "Too slow" : "Silent";
}

export const lastSeen = (stream) => `Last seen as ${streamLabel(stream).toLowerCase()}`;

export function streamBadge(stream) {
  const shape = STATE_OF_KIND[stream.alarms[0]?.kind] ?? stream.state;
  return badge(shape, streamLabel(stream), streamTone(stream));
}
