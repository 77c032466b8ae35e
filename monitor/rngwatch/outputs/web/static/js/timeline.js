// Evidence, entropy and rate over time, with each alarm and its onset marked.

import { Chart, colour, line, paint } from "./chart.js";
import { byId, element, show } from "./dom.js";
import * as format from "./format.js";
import { alarmTone } from "./states.js";

const SHORTEST_SPAN = 30;
const LEAST_ALARM_AGE = 40;
const LABEL_OVERHANG = 14; // pixels by which a label at the right edge would be cut off
const ENTROPIES = [
  ["ctw", "CTW", "accent"],
  ["nearest_neighbour", "neighbour", "third"],
  ["min_entropy", "min", "second"],
];

let charts;
let stream;

export function showTimeline(newer) {
  stream = newer;
  charts ??= { evidence: evidenceChart(), entropy: entropyChart(), rate: rateChart() };
  const [latest] = [...stream.alarms, ...stream.history];
  byId("time-key").dataset.tone = latest ? alarmTone(latest) : "alarm";
  const { time, evidence, rate } = stream.timeline;
  charts.evidence.show([time, evidence.map((share) => share && Math.min(share, 1))]);
  const perSample = (key) => stream.timeline[key].map((each) => format.perSample(stream, each));
  show(byId("entropy-title"), `Entropy, in ${format.entropyUnit(stream)}`);
  charts.entropy.show([time, ...ENTROPIES.map(([key]) => perSample(key))]);
  charts.rate.show([time, rate]);
}

const evidenceChart = () =>
  timeChart(["Evidence against the threshold"], ["accent"], {
    value: (index) => format.evidence(stream.timeline.evidence[index]),
    range: () => [0, 1.12],
    y: { splits: () => [0, 0.5, 1], values: (_, shares) => shares.map((s) => format.percent(s)) },
    over: (plot) => drawThreshold(plot, 1),
  });

function entropyChart() {
  const key = ENTROPIES.flatMap(([, label, tone]) => {
    const swatch = element("i", { class: "swatch" });
    swatch.style.background = `var(--${tone})`;
    return [swatch, element("small", { class: "quiet" }, label)];
  });
  const chart = timeChart(
    [element("span", { id: "entropy-title" })],
    ENTROPIES.map(([, , tone]) => tone),
    {
      value: (index) => format.entropy(stream, format.perSample(stream, stream.timeline.ctw[index])),
      // A floor under the span keeps a healthy stream's noise from looking like news.
      range: (_, low, high) => {
        if (high < 0.1 * format.width(stream)) return [-0.02, format.width(stream)];
        const least = Math.min(low ?? 0, stream.noise?.floor ?? Infinity);
        const margin = Math.max(0.1 * (high - least), 0.015 * format.width(stream));
        return [Math.max(-0.02, least - 2 * margin), (high ?? 1) + margin / 2];
      },
      over: (plot) => stream.noise?.floor && drawThreshold(plot, stream.noise.floor),
    },
  );
  chart.figure.append(element("p", { class: "swatches" }, ...key));
  return chart;
}

const rateChart = () =>
  timeChart(["Rate, in bit/s"], ["accent"], {
    value: (index) => format.rate(stream.timeline.rate[index]),
    range: (_, low, high) => [0, 1.15 * Math.max(high, stream.min_rate) || 1],
    y: { values: (_, rates) => rates.map((rate) => format.scaled(rate, "")) },
    over: (plot) => stream.min_rate && drawThreshold(plot, stream.min_rate),
  });

function timeChart(title, tones, { value, range, y, over }) {
  const series = (tone) => ({
    stroke: () => colour(tone),
    width: 1.5,
    points: { size: 4, space: 40 },
  });
  return new Chart(byId("time-charts"), {
    title,
    describe: (index) =>
      index === null
        ? value(stream.timeline.time.length - 1)
        : `${format.moment(stream.timeline.time[index])} · ${value(index)}`,
    series: [{}, ...tones.map(series)],
    scales: { x: { range: timeRange }, y: { range } },
    x: { space: 80, values: timeLabels },
    y,
    cursor: { sync: { key: "time" } },
    hooks: { drawAxes: [drawAlarms], draw: over ? [over] : [] },
  });
}

function timeRange() {
  const life = stream.time - (stream.timeline.time[0] ?? stream.time);
  // Left to itself it shows the whole run, unless that would squeeze an active alarm into a sliver.
  const ages = stream.alarms.map((alarm) => stream.time - alarm.onset);
  const telling = ages.length ? Math.min(life, Math.max(LEAST_ALARM_AGE, ...ages) * 3) : life;
  const asked = Number(byId("range").value);
  const span = asked === Infinity ? life : asked || telling;
  return [stream.time - Math.max(span, SHORTEST_SPAN), stream.time];
}

function timeLabels(plot, times, _axis, _space, step) {
  const label = (time) => {
    const date = new Date(1000 * time);
    if (step >= 3600 && date.getHours() === 0) return format.day(time);
    return date.toTimeString().slice(0, step < 60 ? 8 : 5);
  };
  const fits = (time) =>
    plot.valToPos(time, "x") < plot.bbox.width / uPlot.pxRatio - LABEL_OVERHANG;
  return times.map((time) => (fits(time) ? label(time) : null));
}

function drawAlarms(plot) {
  // An active alarm may be older than any that the history still holds.
  const alarms = [...stream.alarms, ...stream.history.filter((alarm) => alarm.cleared)];
  paint(plot, (ctx, _width, height) => {
    for (const alarm of alarms) {
      const x = (time) => plot.valToPos(time ?? stream.time, "x");
      const tone = alarmTone(alarm);
      ctx.fillStyle = colour(tone, 0.11);
      for (const [from, to] of alarm.spans) {
        ctx.fillRect(x(from), 0, Math.max(x(to) - x(from), 1), height);
      }
      line(ctx, [x(alarm.onset), 0], [x(alarm.onset), height], colour(tone), [2, 2], 1.5);
    }
  });
}

function drawThreshold(plot, value) {
  const y = plot.valToPos(value, "y");
  paint(plot, (ctx, width) => line(ctx, [0, y], [width, y], colour("alarm"), [5, 4]));
}
