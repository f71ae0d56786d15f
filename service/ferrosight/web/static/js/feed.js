// The stations' latest readings, fetched once for all views, and whether they are still fresh.

import { get, ignoreApiError } from "./api.js";
import { poll } from "./poll.js";

const EVERY_MS = 1000;
// Counted from when the last answered request was sent, so a hung service is noticed like a dead one.
const STALE_AFTER_MS = 3500;
const SILENT_CAMERA = ["camera_late", "camera_lost"];

export const isSilent = (reading) => SILENT_CAMERA.includes(reading.reason);

export class Feed extends EventTarget {
  readings = [];
  isStale = false;
  #heardMs = performance.now();

  async start(signal) {
    await this.#fetch();
    this.refresh = poll(signal, EVERY_MS, () => this.#fetch().catch(ignoreApiError));
    poll(signal, 250, () => this.#judge());
    // The first frame that is painted after a tab comes back must not show old numbers as live.
    document.addEventListener("visibilitychange", () => this.#judge(), { signal });
  }

  get silenceS() {
    return (performance.now() - this.#heardMs) / 1000;
  }

  reading(id) {
    return this.readings.find((reading) => reading.station === id);
  }

  /** Calls `show` with the station's reading, now and at every answer. */
  follow(id, signal, show) {
    const update = () => this.reading(id) && show(this.reading(id));
    this.addEventListener("readings", update, { signal });
    update();
  }

  async #fetch() {
    const askedMs = performance.now();
    this.readings = await get("v1/stations", {}, STALE_AFTER_MS);
    this.dispatchEvent(new Event("readings"));
    this.#heardMs = askedMs;
    this.#judge();
  }

  #judge() {
    const wasStale = this.isStale;
    this.isStale = this.silenceS * 1000 > STALE_AFTER_MS;
    if (this.isStale !== wasStale) this.dispatchEvent(new Event(this.isStale ? "lost" : "back"));
  }
}
