// Quantities as text, and the colours of the style sheet.

const $ = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const number = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const span = (noun, low, high) => (high > low ? `${noun}s ${low}–${high}` : `${noun} ${low}`);

function scaled(value, units) {
  const [unit, size] = units.find(([, size]) => value >= size) ?? units.at(-1);
  return `${+(value / size).toPrecision(4)} ${unit}`;
}

const TIME_UNITS = [["s", 1e9], ["ms", 1e6], ["µs", 1e3], ["ns", 1]];
const duration = (ns) => scaled(ns, TIME_UNITS);
const bytes = (count) =>
  scaled(count, [["TiB", 2 ** 40], ["GiB", 2 ** 30], ["MiB", 2 ** 20], ["KiB", 2 ** 10], ["B", 1]]);
const rate = (perSecond) => scaled(8 * perSecond, [["Gbps", 1e9], ["Mbps", 1e6], ["bps", 1]]);

// A moment, with enough digits to tell it from one that is `step` later.
function moment(ns, step) {
  const [unit, size] = TIME_UNITS.find(([, size]) => Math.max(ns, step) >= size) ?? ["ns", 1];
  const digits = clamp(Math.ceil(Math.log10(size / Math.max(step, 1)) - 1e-9), 0, 9);
  return ns === 0 ? "0" : `${(ns / size).toFixed(digits)} ${unit}`;
}

// The least of 1, 2, 5, 10, 20... that is at least `least`.
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

const styled = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const channels = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));

const INK = styled("ink"), FAINT = styled("faint"), RULE = styled("rule");
const COLOURS = [0, 1, 2, 3, 4, 5, 6, "stuck"].map((kind) => styled(`kind-${kind}`));
const STUCK = COLOURS.length - 1, IDLE = styled("kind-none");
const HEAT = ["#dcebf7", "#86b9e0", "#3b7fc0", "#2a4494", "#1d1147"].map(channels);

// From pale at 0 to dark at 1.
function heat(share) {
  const at = clamp(share, 0, 1) * (HEAT.length - 1), low = Math.min(at | 0, HEAT.length - 2);
  return HEAT[low].map((value, i) => Math.round(value + (HEAT[low + 1][i] - value) * (at - low)));
}
