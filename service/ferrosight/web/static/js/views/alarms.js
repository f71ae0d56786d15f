// Alarms, and the frames that were kept when they were raised.

import { get, ignoreApiError, stationPath } from "../api.js";
import { fill, h } from "../dom.js";
import { stamp } from "../format.js";
import { openDialog } from "../parts/dialog.js";
import { button } from "../parts/form.js";
import { empty, panel, polled, problem, table } from "../parts/panel.js";
import { stillPicture } from "../parts/picture.js";
import { nameOf } from "../parts/state.js";

const LISTED = 20;
const SEARCHED = 500;

/** Newest first. The service names a frame by its sequence, time, kind and cause. */
async function alarmFrames(id, limit) {
  const names = await get(stationPath(id, "/evidence"), { kind: "alarm", limit });
  return names.reverse().map((name) => {
    const [, time, cause] = name.match(/^\d+_(\w{16})_alarm_(.+)\.jpg$/);
    return { name, cause, time: time.replace(/(....)(..)(..)T(..)(..)/, "$1-$2-$3T$4:$5:") };
  });
}

const framePicture = (id, { name, cause, time }) => [
  stillPicture(`Frame of ${nameOf(cause)}`, stationPath(id, `/evidence/${encodeURIComponent(name)}`), false),
  h("p.note", `As the camera took it at ${stamp(time)}.`),
];

/** A standing alarm, which opens its newest frame. */
export const alarmButton = (id, code) =>
  button(
    nameOf(code),
    async () => {
      const content = h("div.stack", empty("Loading…"));
      openDialog(`${id}: ${nameOf(code)}`, content);
      try {
        const frame = (await alarmFrames(id, SEARCHED)).find(({ cause }) => cause === code);
        fill(content, frame ? framePicture(id, frame) : empty("No frame of this alarm is kept."));
      } catch (error) {
        ignoreApiError(error);
        fill(content, problem(error.message));
      }
    },
    { title: "Show its frame", "data-alarm": code, class: "badge alarm" },
  );

export const alarmsPanel = (context, id) =>
  panel(
    "Past alarms",
    null,
    polled(
      context,
      5000,
      () => alarmFrames(id, LISTED),
      (frames) => {
        if (!frames.length) return empty("No alarm's frame is kept.");
        return h(
          "div.short",
          table(
            ["Time", "Alarm", "Frame"],
            frames.map((frame) => [
              stamp(frame.time),
              nameOf(frame.cause),
              button("Show", () => openDialog(`${id}: ${nameOf(frame.cause)}`, framePicture(id, frame))),
            ]),
          ),
        );
      },
    ),
  );
