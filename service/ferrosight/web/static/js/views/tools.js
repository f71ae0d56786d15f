// Set the scale from two points, and the region from its corners.

import { h } from "../dom.js";
import { amount, counted } from "../format.js";
import { Mistake, button, form, numberField, numberIn, row, submit } from "../parts/form.js";

const MOST_CORNERS = 500;
const CLICK_ERROR_PX = 1.5;

const KEYS = " With the keyboard: arrows, Shift for leaps, Enter.";

export function scaleTool({ layer, save, cancel }) {
  const hint = h("p.advice", { "aria-live": "polite" });
  let points = [];
  function onChange(placed) {
    points = placed;
    if (points.length < 2)
      return (hint.textContent = `Click both ends of a known length that lies on the bed's surface.${KEYS}`);
    const lengthPx = Math.max(1, Math.hypot(points[0][0] - points[1][0], points[0][1] - points[1][1]));
    const errorPct = (100 * CLICK_ERROR_PX) / lengthPx;
    hint.textContent =
      `${amount(lengthPx, "px")} apart. A slip of ${CLICK_ERROR_PX} px changes every size by ${amount(errorPct, "%")}. ` +
      (errorPct > 0.5 ? "A longer ruler would be better." : "Drag a point to adjust it.");
  }
  layer.use({ most: 2, onChange });
  return form(
    ({ length }) => {
      if (points.length < 2) throw new Mistake("Click two points on the picture first.");
      return save(points, numberIn(length, "Length"));
    },
    hint,
    row(
      numberField("Length between the points, mm", "length", { required: true }),
      submit("Save scale"),
      button("Cancel", cancel),
    ),
  );
}

export function regionTool({ layer, save, cancel }) {
  const count = h("span.note", { "aria-live": "polite" });
  let corners = [];
  layer.use({
    most: MOST_CORNERS,
    isClosed: true,
    onChange: (placed) => (count.textContent = counted((corners = placed).length, "corner")),
  });
  return form(
    () => {
      if (corners.length < 3) throw new Mistake("A region needs at least three corners.");
      return save(corners);
    },
    h("p.advice", `Click the corners of the part to measure, in order around it.${KEYS}`),
    row(submit("Save region"), button("Undo corner", layer.undo), button("Cancel", cancel), count),
  );
}
