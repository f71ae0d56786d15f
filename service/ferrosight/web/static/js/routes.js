// Which view an address names.

import { h, link } from "./dom.js";
import { empty } from "./parts/panel.js";
import { bayView } from "./views/bay.js";
import { commissioningView } from "./views/commissioning.js";
import { loadView } from "./views/load.js";
import { loadsView } from "./views/loads.js";
import { overview } from "./views/overview.js";
import { pelletView } from "./views/pellets.js";
import { trialView } from "./views/trial.js";

const partsOf = (hash) => hash.split("/").slice(1);

/** `context` is {feed, status, canWrite, signal}; the signal ends when the view is left. */
export function viewAt(hash, context) {
  const [section, id, tab] = partsOf(hash);
  const kind = context.feed.reading(id)?.kind;
  if (!section) return overview(context);
  if (section === "stations" && kind) {
    if (tab === "commissioning") return commissioningView(context, id);
    return kind === "scrap" ? bayView(context, id) : pelletView(context, id);
  }
  if (section === "loads" && !id) return loadsView(context);
  if (section === "loads" && /^\d+$/.test(id)) return loadView(context, id);
  if (section === "try" && context.canWrite) return trialView(context);
  return empty("There is nothing at this address. ", h("a", { href: link() }, "Go to the overview."));
}

/** Rows of text, address, and whether it is the open view. */
export function menu(hash, { feed, canWrite }) {
  const [section] = partsOf(hash);
  return [
    ["Overview", link(), !section],
    feed.readings.some((reading) => reading.kind === "scrap") && ["Scrap loads", link("loads"), section === "loads"],
    canWrite && ["Try a picture", link("try"), section === "try"],
    ["API", "docs", false],
  ].filter(Boolean);
}
