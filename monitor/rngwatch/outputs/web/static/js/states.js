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

export const TONE_OF_STANDING = {
  failed: "alarm",
  "in doubt": "unchecked",
  inconclusive: "unchecked",
  unheard: "silent",
  running: "learning",
  done: "learning",
  passed: "healthy",
};

export const standingBadge = (state, label = format.sentence(state)) =>
  badge(TONE_OF_STANDING[state], label);

// A stream looks like its gravest alarm, which the daemon lists first. A burn-in's unit looks like
// its verdict so far, as it does on the tray.

export function streamTone(stream) {
  const { state, alarms: [alarm] } = stream;
  return TONE_OF_STANDING[stream.standing?.state] ?? (alarm ? alarmTone(alarm) : state);
}

function streamLabel(stream) {
  const { state, alarms: [alarm] } = stream;
  if (stream.standing) return format.sentence(stream.standing.state);
  if (alarm?.kind === "quality") return format.sentence(alarm.severity);
  if (alarm?.kind !== "silence") return format.sentence(alarm ? "unchecked" : state);
  if (alarm.held) return "Recovering";
  return alarm.predictor === "rate" ? "Too slow" : "Silent";
}

export const lastSeen = (stream) => `Last seen as ${streamLabel(stream).toLowerCase()}`;

export function streamBadge(stream) {
  if (stream.standing) return standingBadge(stream.standing.state);
  const shape = STATE_OF_KIND[stream.alarms[0]?.kind] ?? stream.state;
  return badge(shape, streamLabel(stream), streamTone(stream));
}
