// Numbers as text. A missing value is a dash, and rounding never reaches 0% or 100%.

const DASH = "–";
const grouped = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const halfEven = new Intl.NumberFormat("en", { maximumFractionDigits: 1, roundingMode: "halfEven" });

/** As Python rounds: by the exact binary value, where 69.65 is no tie, and a true tie such as 6.25 to the even digit. */
const tenths = (value) => halfEven.format(Number.isInteger(4 * value) ? value : value.toFixed(1));
const number = (value) => (value == null ? DASH : grouped.format(value));
const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const clip = (text, most) => (text.length > most ? `${text.slice(0, most)}…` : text);
const joined = (...parts) => parts.filter(Boolean).join(" · ");
const holds = (text, sought) => text.toLowerCase().includes((sought ?? "").trim().toLowerCase());
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const seconds = (value) => (value < 1 ? `${Math.ceil(value * 1000)} ms` : `${value.toFixed(1)} s`);

/** It follows `percent` in _util/text.py, so that every report shows the same figure. */
function percent(rate) {
  if (rate == null) return DASH;
  return `${tenths(100 * (rate === 0 || rate === 1 ? rate : Math.min(Math.max(rate, 0.001), 0.999)))}%`;
}

function dollars(value) {
  if (value == null) return DASH;
  if (value === 0) return "$0";
  return value < 0.0001 ? "<$0.0001" : `$${value.toFixed(value < 1 ? 4 : 2)}`;
}

/** It has no colour, since a difference between two samples is mostly noise. Colour is for what the gate confirmed. */
function delta(change, unit) {
  if (change == null || Math.abs(change) < 1e-12) return null;
  const size = Math.abs(change) < 0.001 ? "<0.1" : tenths(Math.abs(change) * 100);
  return h("span.delta.plain", `${change > 0 ? "+" : "−"}${size}${unit}`);
}

const difference = (now, before) => (now == null || before == null ? null : now - before);
const estimated = (row, value) => (value == null ? DASH : `${row.tokens_estimated ? "≈" : ""}${number(value)}`);

/** The stored ends are rounded, so the counts decide whether one truly touches 0% or 100%. */
function interval(row, key) {
  const [[hits, total], [low, high]] = [row.counts[key], row.intervals[key]];
  const from = percent(hits ? Math.max(low, 1e-9) : 0);
  return `${from.slice(0, -1)}–${percent(hits < total ? Math.min(high, 1 - 1e-9) : 1)}`;
}
