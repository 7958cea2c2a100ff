import { button, h } from "../dom.js";
import { icon } from "./icons.js";
import { levelName } from "./parts.js";

/** A button for each of a bot's levels. */
export const botButtons = (caption, levels, choose) =>
  levels.length > 0 &&
  h(
    "div.bots",
    { role: "group", "aria-label": caption },
    h("p.caption", icon("bot"), caption),
    h(
      "div.row",
      levels.map((level) => button("", () => choose(level), levelName(level))),
    ),
  );
