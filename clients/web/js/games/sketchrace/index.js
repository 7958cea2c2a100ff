import { send } from "../../connection.js";
import { identity, randomText } from "../../identity.js";
import { language } from "../../language.js";
import { enter } from "../../seat.js";
import { isRunning, table } from "./table.js";
import { t } from "./texts.js";

const join = (roomId) => enter("join", { roomId, name: identity().name });

export const sketchrace = {
  name: "sketchrace",
  title: "SketchRace",
  pitch: t.pitch,
  rules: () => t.rules,
  create() {
    // Joining a room that does not exist opens it. Forty random bits will not meet someone else's.
    join(randomText(8));
    send("settings", { language });
  },
  join,
  table,
  costOfLeaving: (view) => isRunning(view) && t.leaving,
  recorded: true,
};
