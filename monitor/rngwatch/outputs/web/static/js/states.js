// How each state looks: a shape and a word as well as a colour.

import { element, icon } from "./dom.js";

export const LABELS = {
  alarm: "Alarm",
  silent: "Silent",
  unchecked: "Unchecked",
  learning: "Learning",
  healthy: "Healthy",
};
const STATE_OF_KIND = { quality: "alarm", silence: "silent", transport: "unchecked" };

export const badge = (state, label, tone = state) =>
  element("span", { class: "badge", "data-tone": tone }, icon(state), label);

export const alarmTone = ({ kind, severity }) =>
  kind === "quality" && severity === "warning" ? "warning" : STATE_OF_KIND[kind];

export const streamTone = ({ state, alarms }) => (alarms.length ? alarmTone(alarms[0]) : state);

export function alarmBadge(alarm) {
  const severity = alarm.severity === "critical" ? "Critical" : "Warning";
  return badge(STATE_OF_KIND[alarm.kind], `${severity} · ${alarm.kind}`, alarmTone(alarm));
}

export function streamBadge(stream) {
  const { state, alarms } = stream;
  let label = LABELS[state];
  if (state === "alarm") label = alarms[0].severity === "critical" ? "Critical" : "Warning";
  if (state === "silent" && alarms[0].predictor === "rate") label = "Too slow";
  return badge(state, label, streamTone(stream));
}
