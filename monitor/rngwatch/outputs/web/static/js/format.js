// Figures and names as people read them.

const UNKNOWN = "–";
const PREFIXES = [
  ["T", 1e12],
  ["G", 1e9],
  ["M", 1e6],
  ["k", 1e3],
];
const SPANS = [
  ["d", 86400],
  ["h", 3600],
  ["min", 60],
];

export const count = (number) => number.toLocaleString("en-US");
export const counts = (number) => count(Number(number.toFixed(Math.abs(number) < 100 ? 1 : 0)));
export const percent = (share, digits = 0) =>
  share == null ? UNKNOWN : `${(100 * share).toFixed(digits)}%`;
export const evidence = (share) => percent(share && Math.min(share, 1));
export const rate = (value) => scaled(value, "bit/s");
export const sentence = (text) => printable(text[0].toUpperCase() + text.slice(1));

/** A stream's width of sample. Plain bits are samples of one bit. */
export const width = (stream) => stream.noise?.sample_bits ?? 1;
export const entropyUnit = (stream) => (width(stream) > 1 ? "bits a sample" : "bits a bit");

/** From bits a bit to the stream's unit. An estimate may stray above 1, but entropy cannot. */
export const perSample = (stream, perBit) =>
  perBit == null ? null : Math.min(perBit, 1) * width(stream);

export const entropy = (stream, value) => value?.toFixed(width(stream) > 1 ? 2 : 4) ?? UNKNOWN;

/** A position, in the unit that the stream's alarms count in. */
export const place = (stream, bit) =>
  stream.noise?.raw && width(stream) > 1
    ? `sample ${count(Math.floor(bit / width(stream)))}`
    : `bit ${count(bit)}`;

export function scaled(value, unit) {
  if (value == null) return UNKNOWN;
  const rounded = Number(value.toPrecision(3));
  const [prefix, scale] = PREFIXES.find(([, scale]) => rounded >= scale) ?? ["", 1];
  return `${rounded / scale}${unit && " "}${prefix}${unit}`;
}

export function duration(seconds) {
  const [unit, scale] = SPANS.find(([, scale]) => seconds >= 2 * scale) ?? ["s", 1];
  return `${Math.max(0, Math.floor(seconds / scale))} ${unit}`;
}

/** In two units, so that a long run's clock is seen to move. */
export function span(seconds) {
  const spans = [...SPANS, ["s", 1]];
  const at = SPANS.findIndex(([, scale]) => seconds >= scale);
  if (at < 0) return `${Math.round(seconds)} s`;
  const [[unit, scale], [lesser, part]] = spans.slice(at);
  return `${Math.floor(seconds / scale)} ${unit} ${Math.floor((seconds % scale) / part)} ${lesser}`;
}

export const clock = (unix) => new Date(1000 * unix).toLocaleTimeString([], { hourCycle: "h23" });
export const day = (unix) =>
  new Date(1000 * unix).toLocaleDateString([], { month: "short", day: "numeric" });

/** With the day, unless it is today. */
export function moment(unix) {
  const today = new Date(1000 * unix).toDateString() === new Date().toDateString();
  return today ? clock(unix) : `${day(unix)} ${clock(unix)}`;
}

/** With escapes for what could hide or reorder the text around it, as in support/text.py. */
export const printable = (text) =>
  text.replace(/[\p{Cc}\p{Cs}\u2028-\u202e\u2066-\u206f\ufffe\uffff]/gu, (letter) =>
    letter < " "
      ? JSON.stringify(letter).slice(1, -1)
      : `\\u{${letter.codePointAt(0).toString(16)}}`,
  );
