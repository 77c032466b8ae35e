// The histogram, the spectrum and each bit's share of ones, beside the baseline's.

import { Chart, colour } from "./chart.js";
import { byId, show } from "./dom.js";
import * as format from "./format.js";

const FAINTEST_DB = -60;

let pictures;

export function showSamples({ noise, samples, baseline_samples: usual }) {
  byId("samples").hidden = !(noise?.sample_bits > 1);
  if (byId("samples").hidden) return;
  pictures ??= [HISTOGRAM, SPECTRUM, ONES].map((kind) => new Picture(kind));
  const title = samples ? `Latest ${format.count(samples.count)} samples` : "Too few samples yet";
  show(byId("samples-title"), title);
  byId("baseline-key").hidden = !usual;
  for (const picture of pictures) picture.show(samples, usual);
}

const HISTOGRAM = {
  title: "Share of each value",
  // An empty bin at each end gives even a stuck source a shape.
  points({ lowest, bin_width: width, histogram }) {
    const shares = [0, ...histogram, 0].map((share) => share / width);
    return [shares.map((_, i) => lowest + (i - 0.5) * width - 0.5), shares];
  },
  whole: ({ mean, spread }) => `mean ${format.counts(mean)}, spread ${format.counts(spread)}`,
  at: (value) => `near ${format.count(Math.round(value))}`,
  value: (share) => `${Number((100 * share).toPrecision(3))}%`,
  range: (_, low, high) => [0, 1.1 * high || 1],
  series: { fill: () => colour("accent", 0.15) },
};

const SPECTRUM = {
  title: "Spectrum, by cycles a sample",
  // The lowest two hold the mean, and the highest is half as wide as the others.
  points: ({ spectrum }) => [
    spectrum.map((_, k) => k / (2 * (spectrum.length - 1))).slice(2, -1),
    spectrum.map((power) => Math.max(10 * Math.log10(power), FAINTEST_DB)).slice(2, -1),
  ],
  whole: ({ correlation }) => `correlation ${Number(correlation.toFixed(2))}`,
  at: (frequency) => `period ${(1 / frequency).toPrecision(3)}`,
  value: (level) => `${Number(level.toFixed(1))} dB`,
  range: (_, low, high) => [(low ?? 0) - 5, (high ?? 0) + 5],
};

const ONES = {
  title: "Ones, by bit from the lowest",
  points: ({ ones }) => [[...ones.keys()], ones],
  whole: () => "",
  at: (bit) => `bit ${bit}`,
  value: (share) => `${Number((100 * share).toFixed(1))}%`,
  range: () => [0, 1.05],
  margin: 0.6,
  x: { incrs: [1, 2, 4], space: 18 },
  series: { paths: uPlot.paths.bars({ size: [0.6] }), fill: () => colour("accent", 0.3) },
  usual: { paths: () => null, points: { show: true, size: 6, fill: () => colour("text") } },
};

class Picture {
  constructor(kind) {
    this.kind = kind;
    const { title, margin = 0, range, value } = kind;
    const line = (tone) => ({ stroke: () => colour(tone), spanGaps: true, points: { show: false } });
    this.chart = new Chart(byId("sample-charts"), {
      title: [title],
      describe: (index) => this.describe(index),
      series: [
        {},
        { ...line("accent"), width: 1.5, ...kind.series },
        { ...line("text"), dash: kind.usual ? [] : [4, 3], ...kind.usual },
      ],
      scales: {
        x: { time: false, range: (_, low, high) => [low - margin, high + margin] },
        y: { range },
      },
      x: kind.x,
      y: { values: (_, values) => values.map(value) },
    });
  }

  show(samples, usual) {
    this.samples = samples;
    const tables = [samples, usual].map((sums) => (sums ? this.kind.points(sums) : [[], []]));
    this.chart.show(uPlot.join(tables));
  }

  describe(index) {
    const { whole, at, value } = this.kind;
    if (index === null) return this.samples && whole(this.samples);
    const [x, now, usual] = this.chart.plot.data.map((column) => column[index]);
    const figures = [now != null && value(now), usual != null && `baseline ${value(usual)}`];
    return `${at(x)}: ${figures.filter(Boolean).join(", ")}`;
  }
}
