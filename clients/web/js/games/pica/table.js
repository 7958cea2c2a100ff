// A live room of Pica y Fija, drawn from each view.

import { act } from "../../actions.js";
import { offers } from "../../api.js";
import { button, h, recoverFocus, region } from "../../dom.js";
import { homeOf } from "../../routes.js";
import { t as common } from "../../texts.js";
import { clock, countdown } from "../../ui/clock.js";
import { replayInNewTab } from "../../ui/ending.js";
import { icon } from "../../ui/icons.js";
import { announce, confirm, toast } from "../../ui/notices.js";
import { confetti, nameOf, waitingDots } from "../../ui/parts.js";
import { duel, ending, moveText } from "./board.js";
import { keypad } from "./keypad.js";
import { scratchPad } from "./scratchpad.js";
import { t } from "./texts.js";
import { waitingRoom } from "./waiting.js";

export function table(room, signal) {
  let { view } = room;
  /** Whether the last turn ended with no guess. */
  let ranOut = false;
  const waiting = waitingRoom(view);
  const timer = clock(signal);
  const status = region("div.status", statusLines);
  const absence = countdown(t.winsIn, signal);
  const pad = keypad((digits) => act(view.phase === "choosing" ? "secret" : "guess", digits), signal);
  const notes = scratchPad(draw);
  const afterwards = region("div.stack", whatNext);
  const resignButton = button(".quiet.small", resign, icon("flag"), t.resign);
  const {
    element: match,
    cards,
    boards,
  } = duel({
    clock: timer.element,
    middle: [status.element, absence.element, pad.element, notes.element, afterwards.element],
    footer: resignButton,
  });
  status.element.role = "status";
  status.element.tabIndex = -1;

  async function resign() {
    if (await confirm({ title: t.resignTitle, text: t.opponentWins, action: t.resign, signal }))
      act("salas:resign");
  }

  function draw() {
    const { phase, state } = view;
    match.hidden = phase === "waiting";
    waiting.update(view);
    if (phase === "waiting") return;

    const players = playersBySide(view);
    const plays = state.side !== null;
    const near = state.side ?? 0;
    match.dataset.phase = phase;
    for (const [place, side] of [near, 1 - near].entries()) {
      const isYou = side === state.side;
      const player = players[side];
      const moves = state.moves.filter((move) => move.side === side);
      const [secret, ready] = [state.secrets[side], state.ready[side]];
      cards[place].update({ player, isYou, secret, ready, onTurn: state.turn === side });
      boards[place].update(
        isYou ? t.yourGuesses : t.guessesOf(nameOf(player)),
        moves,
        isYou ? notes.marks() : {},
      );
    }

    const forSecret = phase === "choosing" && plays && !state.ready[near];
    const guessing = phase === "playing" && plays;
    pad.element.hidden = !forSecret && !guessing;
    pad.update({ forSecret, maySend: forSecret || state.turn === near, marks: notes.marks() });
    notes.element.hidden = !guessing;
    resignButton.hidden = !guessing || !offers(view.game).resign;
    status.update(headline(view, players, ranOut));
    afterwards.update(phase === "over" && rematchState(view, players[1 - near]));
    recoverFocus(status.element);
  }

  /** What only the difference between two views can tell. */
  function noticeChanges(before, { phase, state }) {
    const fresh = state.moves.slice(before.state.moves.length);
    for (const move of fresh) announce(moveText(playersBySide(view)[move.side], move));
    // The number stays on the keypad until the server has it, so a dropped connection cannot lose it.
    const secretTaken = state.ready[state.side] && !before.state.ready[state.side];
    if (secretTaken || phase === "over" || fresh.some((move) => move.side === state.side)) pad.clear();
    if (phase !== "playing") notes.clear();
    if (state.turn !== before.state.turn || fresh.length) {
      ranOut = before.phase === "playing" && phase === "playing" && !fresh.length;
      if (ranOut && before.state.turn === state.side) toast(t.youRanOut);
    }
  }

  return {
    element: h("div", waiting.element, match),
    update(next) {
      const before = view;
      view = next;
      const { secondsLeft: left, turnSeconds, turn, side, ready } = view.state;
      noticeChanges(before, view);
      absence.set(view.state.winsIn);
      if (view.phase === "choosing") timer.set({ left, mine: ready[side] === false });
      else timer.set({ left, total: turnSeconds, mine: turn === side });
      draw();
    },
  };
}

/** The two players. One who has left has ended the match, whose result names them. */
function playersBySide({ players, result, state }) {
  const among = (people, id) => people?.find((player) => player.id === id);
  return state.players.map((id) => among(players, id) ?? { ...among(result?.players, id), gone: true });
}

function headline({ phase, state }, players, ranOut) {
  const { side, turn } = state;
  if (phase === "over") {
    const [text, detail] = ending(state, players);
    return { text, detail, mood: side !== null && state.winner === side ? "won" : "over" };
  }
  if (phase === "playing") {
    const cause = ranOut ? `${t.timeRanOut} · ` : "";
    if (turn === side) return { text: cause + t.yourTurn, mood: "act" };
    const text = (players[turn].away ? t.isAway : t.turnOf)(nameOf(players[turn]));
    return { text: cause + text, idle: side === null };
  }
  if (side === null) return { text: t.bothChoosing, idle: true };
  return state.ready[side]
    ? { text: t.isChoosing(nameOf(players[1 - side])), idle: true }
    : { text: t.chooseSecret, mood: "act" };
}

const statusLines = ({ text, detail, mood, idle }) => [
  idle && waitingDots(),
  mood === "won" && [confetti(), h("span.trophy", icon("trophy"))],
  h("h2", { "data-mood": mood }, text),
  detail && h("p.muted", detail),
];

const rematchState = ({ game, you, rematch, result }, opponent) => ({
  game,
  matchId: result?.id,
  possible: Boolean(you) && offers(game).rematch && !opponent.gone,
  absent: opponent.away && nameOf(opponent),
  asked: rematch.includes(you),
  invitedBy: rematch.includes(opponent.id) && !opponent.bot && nameOf(opponent),
});

function whatNext(rematch) {
  if (!rematch) return null;
  const { game, matchId, absent, asked, invitedBy } = rematch;
  const possible = rematch.possible && !absent;
  const again = button(".primary.large", () => act("salas:rematch"), icon("again"), t.rematch);
  return [
    rematch.possible && absent && h("p.muted", t.isAway(absent)),
    possible && invitedBy && h("p.offer", { role: "alert" }, t.wantsRematch(invitedBy)),
    possible && (asked ? h("p.offer", t.rematchAsked) : again),
    h("div.row", replayInNewTab(matchId), h("a.button", { href: homeOf(game) }, common.home)),
  ];
}
