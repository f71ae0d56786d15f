// A load's pictures, small and large.

import { fill, h } from "../dom.js";
import { stamp, timeOfDay, words } from "../format.js";
import { openDialog } from "../parts/dialog.js";
import { choice } from "../parts/form.js";
import { hazardBadges, ratingFacts, sharesTable } from "../parts/load-state.js";
import { empty } from "../parts/panel.js";
import { stillPicture } from "../parts/picture.js";
import { badge } from "../parts/state.js";

function picture(layer, name, file) {
  if (!layer.has_picture) return empty("The picture is no longer kept.");
  return stillPicture(name, `v1/loads/layers/${layer.id}/${file}`);
}

export function showLayer(layer, name, colours) {
  const holder = h("div");
  const show = (file) => fill(holder, picture(layer, name, file));
  openDialog(
    `${name}, ${stamp(layer.taken_at)}`,
    choice(
      "Picture",
      [
        ["overlay.jpg", "With masks"],
        ["picture.jpg", "Plain"],
      ],
      "overlay.jpg",
      show,
    ),
    show("overlay.jpg"),
    ratingFacts(layer.rating),
    sharesTable(layer.rating, colours),
  );
}

/** Returns a function that draws a grid of layers. It keeps their pictures, since a load is redrawn at each new one. */
export function layerGrid() {
  let kept = new Map();
  return (layers, nameOf, colours, controls) => {
    const keyOf = (layer) => JSON.stringify([layer.id, layer.has_picture, layer.rating]);
    kept = new Map(
      layers.map((layer) => [keyOf(layer), kept.get(keyOf(layer)) ?? picture(layer, nameOf(layer), "overlay.jpg")]),
    );
    return h(
      "div.layers",
      layers.map((layer) => {
        const { rating, excluded, camera } = layer;
        const name = nameOf(layer);
        return h(
          excluded ? "div.stack.layer.excluded" : "div.stack.layer",
          { role: "group", "aria-label": name },
          h(
            "button",
            { type: "button", "aria-label": `Enlarge ${name}`, onclick: () => showLayer(layer, name, colours) },
            kept.get(keyOf(layer)),
          ),
          h(
            "div.row.apart",
            h(
              "span",
              h("strong", name),
              " ",
              h("span.note", timeOfDay(layer.taken_at), camera === "main" ? "" : `, ${camera}`),
            ),
            controls(layer),
          ),
          h(
            "div.badges",
            rating.grade && badge("plain", `Grade ${rating.grade}`),
            rating.status !== "rated" &&
              badge(rating.status === "recorded" ? "plain" : "warning", words(rating.reason ?? rating.status)),
            excluded && badge("plain", "Excluded"),
            hazardBadges(rating),
          ),
        );
      }),
    );
  };
}
