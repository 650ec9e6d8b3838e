// Numbers, times and names as a person reads them.

const COUNT = new Intl.NumberFormat("en");
const CLOCK = new Intl.DateTimeFormat("en-GB", { hour: "2-digit", minute: "2-digit" });
const DAY = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short" });
const INSTANT = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "medium" });

/** @param {number} value @param {number} least @param {number} most */
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

/** @template T @param {T[]} items @returns {T | undefined} */
const lastOf = (items) => items[items.length - 1];

/** @param {number} value */
const count = (value) => COUNT.format(value);

/** @param {number} value @param {string} one */
const counted = (value, one, many = `${one}s`) => `${count(value)} ${value === 1 ? one : many}`;

/** @param {number} share */
const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(share * 100)}%`);

/** A whole number as it is, and another to three places. @param {number} value */
const decimal = (value) => (Number.isInteger(value) ? count(value) : value.toFixed(3));

/** @param {string} name */
const spaced = (name) => name.replaceAll("_", " ");

/** @param {string} name */
const titled = (name) => name.charAt(0).toUpperCase() + spaced(name.slice(1));

/** @param {Intl.DateTimeFormat} format @returns {(time: number) => string} */
const timeAs = (format) => (time) => (Math.abs(time) < 8e12 ? format.format(time * 1000) : String(time));
const clock = timeAs(CLOCK);
const day = timeAs(DAY);
const instant = timeAs(INSTANT);

/** @param {number} time */
const dayAndClock = (time) => `${day(time)} ${clock(time)}`;

/** @type {[number, string][]} */
const UNITS = [
  [86400, "d"],
  [3600, "h"],
  [60, "min"],
  [1, "s"],
  [1e-3, "ms"],
  [1e-6, "µs"],
  [1e-9, "ns"],
];

/** @param {number | null} seconds */
function duration(seconds) {
  if (seconds === null) return "–";
  const [size, unit] = UNITS.find(([size]) => seconds >= size) ?? [1, "s"];
  const value = seconds / size;
  return `${Number(value.toFixed(value < 10 ? 1 : 0))} ${unit}`;
}

/** @param {unknown} value @returns {value is string} */
const isId = (value) => typeof value === "string" && /^[0-9a-f]{32}$/.test(value);

/** @param {string} text @param {number} most */
const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
