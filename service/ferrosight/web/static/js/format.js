// Numbers with their units, and times in the plant's zone.

export const NONE = "–";

export const fixed = (value, digits = 1) => (value === null || value === undefined ? NONE : value.toFixed(digits));

export const amount = (value, unit, digits = 1) =>
  value === null || value === undefined ? NONE : `${value.toFixed(digits).replace("-", "−")}\u00a0${unit}`;

export const span = ([low, high], unit, digits = 1) => `${low.toFixed(digits)}–${amount(high, unit, digits)}`;

export const counted = (count, noun) =>
  `${count.toLocaleString("en").replaceAll(",", "\u202f")}\u00a0${noun}${count === 1 ? "" : "s"}`;

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** `on_size_low` as "On size low". */
export const words = (code) => sentence(code.replaceAll("_", " "));

export function duration(seconds) {
  const [size, unit] = [
    [86400, "d"],
    [3600, "h"],
    [60, "min"],
  ].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return amount(Math.floor(seconds / size), unit, 0);
}

let clock;
export let zone;

/** The browser's own zone stands in when the plant has named none. */
export function useZone(timeZone) {
  // Swedish writes ISO 8601, which nobody mistakes for another day.
  clock = new Intl.DateTimeFormat("sv-SE", {
    dateStyle: "short",
    timeStyle: "medium",
    timeZone: timeZone ?? undefined,
  });
  zone = clock.resolvedOptions().timeZone;
}

/** "2027-01-04 08:00:00" */
export const stamp = (time) => clock.format(new Date(time));
export const minute = (time) => stamp(time).slice(0, 16);
export const timeOfDay = (time) => stamp(time).slice(11);
export const zoneOffsetMs = (timeMs) =>
  Date.parse(`${stamp(timeMs).replace(" ", "T")}Z`) - Math.floor(timeMs / 1000) * 1000;
