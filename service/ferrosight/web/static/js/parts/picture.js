// Pictures from the API. They need the token, so they are fetched, and painted on a canvas that keeps no old ones.

import { getPicture, ignoreApiError, stationPath } from "../api.js";
import { h } from "../dom.js";
import { isSilent } from "../feed.js";
import { duration } from "../format.js";
import { poll } from "../poll.js";

const EVERY_MS = 1000;
const TIMEOUT_MS = 4000;
const TELL_AGE_FROM_S = 3;

// One picture at a time: a browser has six connections, and the readings must never wait for one.
let turn = Promise.resolve();
const inTurn = (job) => (turn = turn.then(job, job));

function frame(label) {
  const [canvas, message, tag] = [
    h("canvas", { role: "img", "aria-label": label, hidden: true }),
    h("p", "Loading…"),
    h("span.tag"),
  ];
  const node = h("div.picture", canvas, message, tag);

  /** Resolves to the headers, or to nothing when there was no picture. */
  async function load(path, query, timeoutMs, isWanted = () => true) {
    try {
      const answer = await getPicture(path, query, timeoutMs);
      if (!answer) return void (message.textContent = "No picture yet");
      const bitmap = await createImageBitmap(answer.file);
      if (isWanted()) {
        Object.assign(canvas, { width: bitmap.width, height: bitmap.height, hidden: false });
        canvas.getContext("2d").drawImage(bitmap, 0, 0);
        node.style.setProperty("--aspect", bitmap.width / bitmap.height);
        message.hidden = true;
      }
      bitmap.close();
      return answer.headers;
    } catch (error) {
      ignoreApiError(error);
      message.textContent = error.message;
    }
  }

  return { node, canvas, tag, load };
}

const widthPx = (node) => Math.min(1920, Math.max(320, Math.round(node.clientWidth * devicePixelRatio)));

function isOnScreen(node) {
  const { top, bottom, width } = node.getBoundingClientRect();
  return width > 0 && bottom > 0 && top < innerHeight;
}

/** A stored picture. It loads when it first comes into view. */
export function stillPicture(label, path, isScalable = true) {
  const { node, load } = frame(label);
  const observer = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    observer.disconnect();
    inTurn(() => node.isConnected && load(path, isScalable ? { width_px: widthPx(node) } : {}));
  });
  observer.observe(node);
  return node;
}

/**
 * A station's newest frame, while it is on the screen. `source()` gives the file's name and its query.
 * The element has `refresh()`, `isHeld` to keep the present frame, and `sizePx` of the camera's picture.
 */
export function livePicture({ feed, signal }, id, source) {
  const { node, canvas, tag, load } = frame(`Live picture of ${id}`);

  async function update() {
    if (signal.aborted || !isOnScreen(node)) return;
    if (node.isHeld) return void (tag.textContent = "Held");
    const [file, query] = source();
    const headers = await load(
      stationPath(id, `/${file}`),
      { ...query, width_px: widthPx(node) },
      TIMEOUT_MS,
      () => !node.isHeld,
    );
    if (node.isHeld) return;
    const ageS = Number(headers?.get("X-Frame-Age-S"));
    const isStale = !canvas.hidden && (!headers || isSilent(feed.reading(id)));
    node.classList.toggle("stale", isStale);
    tag.textContent = [isStale && "Stale", ageS >= TELL_AGE_FROM_S && `${duration(ageS)} old`]
      .filter(Boolean)
      .join(": ");
    if (headers) node.sizePx = ["Width", "Height"].map((side) => Number(headers.get(`X-Picture-${side}-Px`)));
    node.dispatchEvent(new Event("frame"));
  }

  node.classList.add("live");
  node.refresh = poll(signal, EVERY_MS, () => inTurn(update));
  return node;
}
