// A captioned uPlot chart that fits its place and follows the colour scheme.

import { element, show } from "./dom.js";

const FONT = "11px system-ui, sans-serif";

/** One of the style sheet's colours, which are all of the form #rrggbb. */
export function colour(name, opacity = 1) {
  const opaque = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
  return (
    opaque +
    Math.round(255 * opacity)
      .toString(16)
      .padStart(2, "0")
  );
}

export const axis = (options) => ({
  font: FONT,
  stroke: () => colour("quiet"),
  grid: { stroke: () => colour("line"), width: 1 },
  ticks: { show: false },
  gap: 4,
  ...options,
});

export class Chart {
  /** `describe(index)` words one point, or with no index the whole chart. */
  constructor(parent, { title, describe, x, y, cursor, ...options }) {
    this.describe = describe;
    this.readout = element("span", { class: "readout" });
    this.place = element("div", { class: "plot", "aria-hidden": "true" });
    const caption = element("figcaption", {}, element("span", {}, ...title), this.readout);
    this.figure = element("figure", {}, caption, this.place);
    parent.append(this.figure);
    this.plot = new uPlot(
      {
        ...this.size(),
        ...options,
        padding: [8, 14, 0, 0],
        legend: { show: false },
        cursor: { y: false, points: { show: false }, drag: { x: false, y: false }, ...cursor },
        axes: [
          axis({ size: 22, grid: { show: false }, ...x }),
          axis({ size: 54, space: 22, ...y }),
        ],
        hooks: { ...options.hooks, setCursor: [() => this.showReadout()] },
      },
      [],
      this.place,
    );
    new ResizeObserver(() => this.size().width && this.plot.setSize(this.size())).observe(
      this.place,
    );
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.plot.redraw());
  }

  size() {
    return { width: this.place.clientWidth, height: this.place.clientHeight };
  }

  show(columns) {
    const empty = columns.slice(1).every((column) => column.every((value) => value === null));
    this.figure.classList.toggle("empty", empty);
    this.plot.setData(columns);
    this.showReadout();
  }

  showReadout() {
    if (!this.plot?.data[0]?.length) return show(this.readout);
    const index = this.plot.cursor.idx;
    show(this.readout, this.describe(index < this.plot.data[0].length ? index : null));
  }
}

/** Draw inside the axes, in CSS pixels from their top left corner. */
export function paint({ ctx, bbox }, draw) {
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
  ctx.clip();
  ctx.translate(bbox.left, bbox.top);
  ctx.scale(uPlot.pxRatio, uPlot.pxRatio);
  draw(ctx, bbox.width / uPlot.pxRatio, bbox.height / uPlot.pxRatio);
  ctx.restore();
}

export function line(ctx, from, to, stroke, dash = [], width = 1) {
  ctx.beginPath();
  ctx.setLineDash(dash);
  ctx.strokeStyle = stroke;
  ctx.lineWidth = width;
  ctx.moveTo(...from);
  ctx.lineTo(...to);
  ctx.stroke();
}
