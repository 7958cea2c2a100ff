// A finished match, move by move.

import { h, region } from "../../dom.js";
import { iconButton, nameOf } from "../../ui/parts.js";
import { duel, ending, moveText } from "./board.js";
import { t } from "./texts.js";

export function replay({ players, reason, replay: { secrets, moves } }) {
  const status = region("div.status", (text, detail) => [h("h2", text), h("p.muted", detail)]);
  const slider = h("input", {
    type: "range",
    max: moves.length,
    "aria-label": t.move,
    oninput: () => goTo(at()),
  });
  const at = () => slider.valueAsNumber;
  const winner = players[0].rank === players[1].rank ? null : players.findIndex(({ rank }) => rank === 1);

  function goTo(step) {
    slider.value = step; // The slider keeps it within bounds.
    const played = moves.slice(0, at());
    const last = played.at(-1);
    for (const [side, player] of players.entries()) {
      cards[side].update({ player, secret: secrets[side], ready: true, onTurn: last?.side === side });
      boards[side].update(
        t.guessesOf(nameOf(player)),
        played.filter((move) => move.side === side),
      );
    }
    if (at() === moves.length) status.update(...ending({ winner, reason, moves, side: null }, players));
    else status.update(t.step(at(), moves.length), last ? moveText(players[last.side], last) : t.noGuesses);
  }

  status.element.role = "status";
  const controls = h(
    "div.row",
    iconButton("first", t.first, () => goTo(0)),
    iconButton("previous", t.previous, () => goTo(at() - 1)),
    iconButton("next", t.next, () => goTo(at() + 1)),
    iconButton("last", t.last, () => goTo(moves.length)),
  );
  const { element, cards, boards } = duel({ middle: [status.element, slider, controls] });
  goTo(0);
  return element;
}
