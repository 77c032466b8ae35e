// Bias by lane and agreement by lag, as marks over the band that a fair source stays in.

import { Chart, colour, line, paint } from "./chart.js";
import { byId, element, show } from "./dom.js";
import * as format from "./format.js";

const USUAL_WIDTH = 32;
const MARK = 4; // pixels high. A solid bar from a half down to 0 would look like 50%.
const NO_PICTURE = { at: [], share: [], fair_margin: [] };

let lanes;
let lags;

export function showPictures({ pictures, noise }) {
  byId("bits").hidden = !pictures && noise?.sample_bits > 1;
  lanes ??= new Bars("Ones, by lane", "lane");
  lags ??= new Bars("Agreement, by lag", "lag");
  const title = pictures ? `Latest ${format.scaled(pictures.bits, "bit")}` : "Latest bits";
  show(byId("pictures-title"), title);
  byId("width").hidden = !pictures;
  lanes.show(pictures ? pictures.lanes[chosenWidth(pictures.lanes)] : NO_PICTURE);
  lags.show(pictures?.lags ?? NO_PICTURE);
}

function chosenWidth(byWidth) {
  const telling = mostTellingWidth(byWidth);
  const option = (value, text) => element("option", { value }, text);
  const widths = Object.keys(byWidth).map((width) => option(width, `${width}-bit words`));
  show(byId("width"), option("", `Auto: ${telling}-bit words`), ...widths);
  return byId("width").value || telling;
}

/** Only a clear fault changes the width, or it would jump about on a healthy stream. */
function mostTellingWidth(byWidth) {
  let [best, furthest] = [USUAL_WIDTH, 1.5];
  for (const [width, picture] of Object.entries(byWidth)) {
    const reach = Math.max(...strays(picture));
    if (width >= 8 && reach > furthest) [best, furthest] = [width, reach];
  }
  return best;
}

/** How far each bar is from a half, where 1 is the edge of the band. */
const strays = ({ share, fair_margin }) => share.map((s, i) => Math.abs(s - 0.5) / fair_margin[i]);

const tick = (at) => (at >= 1024 ? `${at / 1024}Ki` : at);

class Bars {
  constructor(title, noun) {
    this.noun = noun;
    this.picture = NO_PICTURE;
    this.chart = new Chart(byId("pictures"), {
      title: [title],
      describe: (index) => this.describe(index),
      series: [{}, { paths: () => null, points: { show: false } }],
      scales: {
        x: { time: false, range: () => [-0.6, this.picture.at.length - 0.4] },
        y: { range: () => this.range() },
      },
      x: {
        splits: () => this.labelled(),
        values: (_, indexes) => indexes.map((index) => tick(this.picture.at[index])),
      },
      y: {
        values: (_p, shares, _a, _s, step) =>
          shares.map((s) => format.percent(s, step < 0.01 ? 1 : 0)),
        incrs: [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5],
      },
      hooks: { draw: [(plot) => paint(plot, (ctx, width) => this.draw(plot, ctx, width))] },
    });
  }

  show(picture) {
    this.picture = picture;
    this.chart.show([[...picture.at.keys()], picture.share]);
  }

  describe(index) {
    const { at, share } = this.picture;
    const bar = (i) => `${this.noun} ${at[i]}: ${format.percent(share[i], 2)}`;
    if (index !== null) return bar(index);
    const all = strays(this.picture);
    const furthest = Math.max(...all);
    if (furthest > 1 && share.every((each) => each === share[0])) {
      return `every ${this.noun}: ${format.percent(share[0])}`;
    }
    return furthest > 1 ? bar(all.indexOf(furthest)) : "within the fair band";
  }

  range() {
    const { share, fair_margin } = this.picture;
    const band = 1.8 * Math.max(0.001, ...fair_margin);
    const reach = Math.max(band, ...share.map((s) => 1.1 * Math.abs(s - 0.5)));
    return [0.5 - reach, 0.5 + reach];
  }

  labelled() {
    const { at } = this.picture;
    const every = at.length > 64 ? 16 : at.length > 32 ? 8 : at.length > 12 ? 4 : 1;
    // Lags beyond 64 are powers of two, and only one of them has room for its label.
    return [...at.keys()].filter((i) => (at[i] > 64 ? at[i] === 16384 : at[i] % every === 0 || !i));
  }

  draw(plot, ctx, width) {
    const { share, fair_margin } = this.picture;
    const [x, y] = ["x", "y"].map((scale) => (value) => plot.valToPos(value, scale));
    const box = (index, half, from, to) => [
      x(index - half),
      y(from),
      x(index + half) - x(index - half),
      y(to) - y(from),
    ];
    ctx.beginPath();
    fair_margin.forEach((margin, index) =>
      ctx.rect(...box(index, 0.5, 0.5 - margin, 0.5 + margin)),
    );
    ctx.fillStyle = colour("third", 0.22);
    ctx.fill();
    line(ctx, [0, y(0.5)], [width, y(0.5)], colour("third"));
    const [within, beyond] = [colour("accent"), colour("warning")];
    strays(this.picture).forEach((stray, index) => {
      ctx.fillStyle = stray > 1 ? beyond : within;
      const [left, top, wide] = box(index, 0.36, share[index], 0.5);
      ctx.fillRect(x(index) - 0.5, top, 1, y(0.5) - top);
      ctx.fillRect(left, top - MARK / 2, wide, MARK);
    });
  }
}
