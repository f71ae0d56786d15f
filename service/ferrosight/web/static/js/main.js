// The shell: token, menu, clock, the banner of a lost service, and which view is open.

import { events, get, ignoreApiError, now, token } from "./api.js";
import { fill, h, refill } from "./dom.js";
import { Feed } from "./feed.js";
import { duration, timeOfDay, useZone, zone } from "./format.js";
import { empty } from "./parts/panel.js";
import { poll } from "./poll.js";
import { menu, viewAt } from "./routes.js";
import { offerTheme } from "./theme.js";
import { signIn } from "./views/sign-in.js";

const RETRY_MS = 2000;
const main = document.querySelector("main");
const [nav, banner, clock, sign] = ["menu", "banner", "clock", "sign"].map((id) => document.getElementById(id));
let session = new AbortController();

/** Begins anew whenever the token, or the set of stations, may have changed. */
async function start({ wantsToken } = {}) {
  session.abort();
  const { signal } = (session = new AbortController());
  [nav, clock].forEach((node) => refill(node, null, () => null));
  showSilence(null);
  try {
    const access = await get("v1/access");
    const asksForToken = wantsToken || !access.can_read;
    sign.hidden = asksForToken || !access.tokens_required;
    sign.textContent = token.get() ? "Sign out" : "Sign in"; // a listed address may read with no token
    if (asksForToken) return fill(main, signIn(start)).querySelector("input").focus();
    const feed = new Feed();
    const [status] = await Promise.all([get("v1/status"), feed.start(signal)]);
    useZone(status.timezone);
    if (!signal.aborted) run({ feed, status, access, canWrite: access.can_write }, signal);
  } catch (error) {
    ignoreApiError(error);
    if (signal.aborted) return;
    fill(main, empty(`${error.message} Trying again…`));
    setTimeout(() => signal.aborted || start(), RETRY_MS);
  }
}

function run(plant, signal) {
  const { feed } = plant;
  const stations = () => feed.readings.map((reading) => `${reading.station} ${reading.kind}`).join();
  const stationsAtStart = stations();
  let view;

  function open() {
    view?.abort();
    view = new AbortController();
    fill(main, viewAt(location.hash, { ...plant, signal: view.signal }));
    document.title = `${main.querySelector("h1")?.textContent ?? "Not found"} · Ferrosight`;
    refill(nav, menu(location.hash, plant), (items) =>
      items.map(([text, href, isCurrent]) => h("a", { href, "aria-current": isCurrent && "page" }, text)),
    );
  }

  function tick() {
    showSilence(feed.isStale ? feed.silenceS : null);
    const mode = plant.canWrite ? "" : "Read only · ";
    refill(clock, `${mode}${timeOfDay(now())} ${zone}`, (text) => text);
  }

  addEventListener(
    "hashchange",
    () => {
      open();
      main.focus();
      scrollTo(0, 0);
    },
    { signal },
  );
  signal.addEventListener("abort", () => view.abort());
  for (const change of ["lost", "back"]) feed.addEventListener(change, tick, { signal });
  feed.addEventListener("readings", () => stations() === stationsAtStart || start(), { signal });
  poll(signal, 1000, tick);
  open();
}

function showSilence(silenceS) {
  banner.hidden = silenceS === null;
  main.classList.toggle("stale", !banner.hidden);
  if (banner.hidden) return;
  // The count is hidden from screen readers, which would call out the alert every second.
  refill(banner, true, () => [
    "No answer from the service. All numbers are stale. ",
    h("span", { "aria-hidden": "true" }),
  ]);
  banner.lastChild.textContent = `Last heard ${duration(silenceS)} ago; trying again.`;
}

offerTheme(document.getElementById("theme"));
sign.addEventListener("click", () => {
  const wantsToken = !token.get();
  token.forget();
  start({ wantsToken });
});
events.addEventListener("refused", () => start());
// A file that misses the drop zone must not replace the page.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
start();
