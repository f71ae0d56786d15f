// What the colours of the outlines mean.

import { legend } from "./panel.js";

export const COLOURINGS = [
  ["size", "By size"],
  ["class", "By class"],
];

// As the service draws them; a test compares the two.
export const COLOURS = {
  size: [
    ["Undersize", [0, 200, 255]],
    ["On size", [235, 235, 235]],
    ["Oversize", [255, 60, 220]],
  ],
  class: [
    ["Nice", [70, 235, 110]],
    ["Ugly", [255, 70, 60]],
    ["Big", [230, 110, 255]],
    ["Joint", [60, 170, 255]],
  ],
};

export const outlineLegend = (colouring) => legend(COLOURS[colouring]);
