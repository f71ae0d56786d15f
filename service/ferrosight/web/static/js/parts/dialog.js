// A modal window, which Escape closes.

import { h } from "../dom.js";
import { button } from "./form.js";

export function openDialog(title, ...content) {
  const node = h(
    "dialog",
    { "aria-label": title, onclose: () => node.remove() },
    h(
      "header",
      h("h2", title),
      button("Close", () => node.close()),
    ),
    content,
  );
  document.querySelector("main").append(node);
  node.showModal();
  return node;
}
