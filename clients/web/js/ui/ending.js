// The end of a match, in any game: why it ended, and the way to its replay.

import { isReadable } from "../api.js";
import { h } from "../dom.js";
import { replayOf } from "../routes.js";
import { t } from "../texts.js";
import { icon } from "./icons.js";
import { nameOf } from "./parts.js";

/** A sentence for the reasons that games share, or undefined. It takes a view's `result`, or a match of the API. */
export function whyItEnded({ reason, players }) {
  const losers = players.filter(({ rank }) => rank > 1);
  return t.endings[reason]?.(losers.length === 1 ? nameOf(losers[0]) : t.aPlayer);
}

/** Nothing, if the match has no id or history cannot be read. `classes` are added to the link's. */
export const replayLink = (id, classes = "", attributes = {}) =>
  Boolean(id) &&
  isReadable("history") &&
  h(`a.button${classes}`, { href: replayOf(id), ...attributes }, icon("play"), t.replay);

/** For a room's screen. In this tab, another address would give up the seat and the next match. */
export const replayInNewTab = (id) => replayLink(id, "", { target: "_blank", title: t.inNewTab });
