// A finished game: its podium, and who drew which word.

import { h } from "../../dom.js";
import { avatar, nameOf, twoLines } from "../../ui/parts.js";
import { podium } from "./scores.js";
import { t } from "./texts.js";

function turnRow({ round, drawer, word }) {
  const player = { name: drawer };
  return h("li", avatar(player), twoLines(h("bdi.name", word), t.drawnBy(nameOf(player), round)));
}

/** A match that was recorded with no `podium` shows all who scored or drew. */
export function replay({ reason, replay: { podium: ranked, scores, turns } }) {
  const drawers = Object.fromEntries(turns.map(({ drawer }) => [drawer, 0]));
  return h(
    "section.card.notice",
    podium(ranked ?? { ...drawers, ...scores }, reason),
    turns.length > 0 && [h("h3.caption", t.wordsDrawn), h("ol.list.words", turns.map(turnRow))],
  );
}
