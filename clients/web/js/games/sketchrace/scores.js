// The players with their points, during a game and on the podium.

import { h } from "../../dom.js";
import { t as common } from "../../texts.js";
import { avatar, awayBadge, badge, confetti, nameTag } from "../../ui/parts.js";
import { t } from "./texts.js";

/** Best first. Equal points share a rank. */
export function standings({ you, players, state }) {
  const scores = new Map(Object.entries(state.scores));
  const rows = state.users.map(({ id, name }) => ({
    name,
    points: scores.get(name) ?? 0,
    isYou: id === you,
    owns: id === state.ownerId,
    draws: id === state.drawerId,
    solved: state.solved.includes(name),
    away: players.some((player) => player.id === id && player.away),
  }));
  return rows
    .map((row) => ({ ...row, rank: 1 + rows.filter(({ points }) => points > row.points).length }))
    .sort((a, b) => a.rank - b.rank);
}

export const scoreboard = (rows, inLobby) => [
  h("h2.caption", `${t.players} · ${rows.length}`),
  h(
    "ol.list",
    { tabindex: 0 },
    rows.map((row) => scoreRow(row, inLobby)),
  ),
];

const scoreRow = (row, inLobby) =>
  h(
    "li",
    avatar(row),
    h(
      "span.lines",
      h("span.who", nameTag(row), row.isYou && h("small.muted", `(${common.you})`)),
      state(row),
    ),
    !inLobby && h("strong.points", { title: t.points(row.points) }, row.points),
  );

function state({ away, draws, solved, owns }) {
  if (away) return awayBadge();
  if (draws) return badge(".accent", "pencil", t.drawing);
  if (solved) return badge(".good", "check", t.solved);
  return owns && badge("", "crown", t.owner);
}

export const podium = (rows) => [
  confetti(),
  h("h2", t.podium),
  h(
    "ol.podium",
    rows
      .slice(0, 3)
      .map((row) =>
        h(
          "li",
          { "data-rank": row.rank },
          avatar(row),
          nameTag(row),
          h("div.step", h("b", row.rank), h("small", t.points(row.points))),
        ),
      ),
  ),
];
