// A finished match, as the API gives it.

import { h } from "../dom.js";
import { games } from "../games/index.js";
import { day } from "../language.js";
import { t } from "../texts.js";
import { challengeButton } from "./challenges.js";
import { replayLink, whyItEnded } from "./ending.js";
import { badge, nameOf, twoLines } from "./parts.js";

/** The match with each player under the nickname that they have now. */
export const withLatestNames = (match) => ({
  ...match,
  players: match.players.map((player) => ({ ...player, name: player.latestName ?? player.name })),
});

/** A line of a list, as the user `me` reads it. */
export function matchLine(recorded, me) {
  const match = withLatestNames(recorded);
  const game = games.find(({ name }) => name === match.game);
  const mine = match.players.find((player) => player.user === me);
  const others = match.players.filter((player) => player !== mine);
  const details = [game?.title ?? match.game, day(match.endedAt), whyItEnded(match)];
  return h(
    "li",
    { "data-key": match.id },
    outcome(match, mine, others),
    twoLines(h("span.name.rivals", h("bdi", others.map(nameOf).join(", "))), details.filter(Boolean).join(" · ")),
    game && others.length === 1 && challengeButton(match.game, others[0]),
    game && replayLink(match.id, ".small"),
  );
}

function outcome({ reason }, { rank }, others) {
  if (others.some((other) => other.rank < rank)) return badge("", null, t.lost);
  if (others.some((other) => other.rank > rank)) return badge(".good", null, t.won);
  return badge("", null, reason === "abandoned" || reason === "reset" ? t.noResult : t.drawn);
}
