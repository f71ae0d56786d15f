// Place points on a live picture, by pointer or keyboard. Points are in the camera's pixels, 0 at the first one's centre.

import { fill, svg } from "../dom.js";

const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const GRAB_PX = 18;
const LEAP_PX = 20;

/** A tool is {most, isClosed, onChange(points)}. */
export function pointLayer(picture) {
  const layer = svg("svg.points", {
    "aria-label": "Picture. Arrow keys move the cross, with Shift in leaps. Enter places a point.",
  });
  let tool = null;
  let points = [];
  let region = null;
  let cross = null;
  let dragged = -1;

  const zoom = () => layer.getScreenCTM().a;
  const within = (point) =>
    point.map((value, axis) => Math.round(Math.min(Math.max(value, 0), picture.sizePx[axis] - 1) * 10) / 10);

  function pointOf({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(layer.getScreenCTM().inverse());
    return within([x, y]);
  }

  function draw() {
    if (!picture.sizePx || !layer.isConnected) return;
    layer.setAttribute("viewBox", `-0.5 -0.5 ${picture.sizePx.join(" ")}`);
    const reach = 10 / zoom();
    const mark = (selector, [x, y]) =>
      svg(selector, { d: `M${x - reach},${y}h${2 * reach}M${x},${y - reach}v${2 * reach}` });
    fill(
      layer,
      region && !tool?.isClosed && svg("polygon.region", { points: region.join(" ") }),
      svg(tool?.isClosed ? "polygon.drawn" : "polyline.drawn", { points: points.join(" ") }),
      points.map((point) => [svg("circle.drawn", { cx: point[0], cy: point[1], r: reach }), mark("path.drawn", point)]),
      tool && cross && mark("path.cross", cross),
    );
  }

  function change(next) {
    points = next;
    picture.isHeld = points.length > 0; // so that all points lie on one frame
    picture.refresh();
    tool?.onChange(points);
    draw();
  }

  const add = (point) => change([...points.slice(0, tool.most - 1), point]);
  const undo = () => change(points.slice(0, -1));

  layer.addEventListener("pointerdown", (event) => {
    if (!tool || !picture.sizePx) return;
    const [x, y] = pointOf(event);
    dragged = points.findIndex((point) => Math.hypot(point[0] - x, point[1] - y) * zoom() < GRAB_PX);
    if (dragged < 0) {
      add([x, y]);
      dragged = points.length - 1;
    }
    layer.setPointerCapture(event.pointerId);
  });
  layer.addEventListener("pointermove", (event) => dragged >= 0 && change(points.with(dragged, pointOf(event))));
  layer.addEventListener("lostpointercapture", () => (dragged = -1));
  layer.addEventListener("keydown", (event) => {
    const step = STEPS[event.key];
    if (!tool || !picture.sizePx || !(step || ["Enter", " ", "Backspace"].includes(event.key))) return;
    event.preventDefault();
    cross ??= within(picture.sizePx.map((side) => side / 2));
    if (step) cross = within(cross.map((value, axis) => value + step[axis] * (event.shiftKey ? LEAP_PX : 1)));
    else if (event.key === "Backspace") undo();
    else add(cross);
    draw();
  });
  picture.addEventListener("frame", draw);
  picture.append(layer);

  return {
    undo,
    /** Null ends the picking. */
    use(next) {
      [tool, cross, dragged] = [next, null, -1];
      layer.classList.toggle("picking", Boolean(tool));
      layer.setAttribute("tabindex", tool ? 0 : -1);
      layer.setAttribute("role", tool ? "application" : "none");
      change([]);
      if (tool) layer.focus();
    },
    showRegion(corners) {
      region = corners;
      draw();
    },
  };
}
