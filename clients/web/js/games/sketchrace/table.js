// A room of SketchRace. Views give the state; strokes and chat lines come as events.

import { act } from "../../actions.js";
import { button, h, recoverFocus, region } from "../../dom.js";
import { clock } from "../../ui/clock.js";
import { icon } from "../../ui/icons.js";
import { confirm } from "../../ui/notices.js";
import { nameOf, waitingDots } from "../../ui/parts.js";
import { canvas } from "./canvas.js";
import { chat } from "./chat.js";
import { lobby } from "./lobby.js";
import { scoreboard, standings } from "./scores.js";
import { t } from "./texts.js";
import { tools } from "./tools.js";

export const isRunning = ({ phase }) => phase !== "waiting" && phase !== "over";

export function table(room, signal) {
  const between = lobby(room.view);
  const scores = region("div.stack", scoreboard);
  const stopButton = button(".quiet.small", stop, icon("flag"), t.stop);
  const talk = chat();
  const round = h("p.caption");
  const word = region("div.word", wordLines);
  const timer = clock(signal);
  const kit = tools(clear);
  const drawing = canvas(kit.brush, (segment) => room.emit("drawing", segment));
  const cover = region("div.cover", coverLines);
  const easel = h(
    "section.card.easel",
    h("header", round, word.element, h("div.time", timer.element)),
    h("div.paper", drawing.elements, cover.element),
    kit.element,
  );
  word.element.role = "status";
  word.element.tabIndex = cover.element.tabIndex = -1;

  function clear() {
    drawing.wipe();
    room.emit("clear-canvas");
  }

  async function stop() {
    if (await confirm({ title: t.stopTitle, text: t.stopCost, action: t.stop, signal })) act("stop-game");
  }

  /** Where the keyboard is needed next. On a touch screen, a focused box would put a keyboard over the drawing. */
  function nextControl(view, draws) {
    if (!isRunning(view)) return between.element;
    if (draws && view.phase === "guessing") return drawing.surface;
    return view.you && matchMedia("(pointer: fine)").matches ? talk.input : word.element;
  }

  const listeners = new Map([
    ["drawing", drawing.paint],
    ["clear-canvas", drawing.wipe],
    ["game started", drawing.wipe],
    ["message", talk.add],
  ]);
  room.onAny((event, payload) => listeners.get(event)?.(payload), { signal });
  // The server's strokes follow.
  room.onReset(drawing.wipe, { signal });

  const players = h("section.card.scores", scores.element, stopButton);
  const element = h("div.sketchrace", between.element, easel, talk.element, players);
  return {
    element,
    update(view) {
      const { you, phase, state } = view;
      const { settings } = state;
      const draws = you !== null && you === state.drawerId;
      const picking = phase === "picking";
      const guessing = phase === "guessing" && !state.word;
      const drawer = nameOf(state.users.find(({ id }) => id === state.drawerId));

      element.dataset.phase = phase;
      easel.hidden = !isRunning(view);
      between.element.hidden = isRunning(view);
      between.update(view);
      scores.update(standings(view), phase === "waiting");
      stopButton.hidden = !isRunning(view) || you !== state.ownerId;
      talk.update({ mayTalk: you !== null, guessing });
      round.textContent = t.round(state.round, settings.rounds);
      word.update(wordOf(view, draws));
      timer.set({
        left: state.secondsLeft,
        total: picking ? settings.pickSeconds : settings.guessSeconds,
        mine: draws || guessing,
      });
      kit.element.hidden = !draws;
      drawing.enable(draws && phase === "guessing");
      cover.element.hidden = !picking;
      if (cover.update(state.choices, drawer) && picking && draws) cover.element.focus();
      recoverFocus(nextControl(view, draws));
    },
  };
}

function wordOf({ phase, state: { word, mask, hint } }, draws) {
  if (word && phase === "pause") return { caption: t.wordWas, word };
  if (word) return { caption: draws ? t.drawThis : t.gotIt, word };
  // The mask has a space after every character; the hint has none.
  const letters = hint ? [...hint] : [...(mask ?? "")].filter((_, place) => place % 2 === 0);
  return { caption: hint && t.hint, letters };
}

function wordLines({ caption, word, letters }) {
  if (word) return [h("p.caption", caption), h("strong", word)];
  if (!letters.length) return null;
  const length = t.letters(letters.filter((letter) => letter !== " ").length);
  const spoken = letters.map((letter) => (letter === "_" ? t.blank : letter)).join(" ");
  return [
    h("p.caption", caption ?? length),
    h(
      "strong.letters",
      { role: "img", "aria-label": `${length}: ${spoken}` },
      letters.map((letter) => (letter === " " ? h("span.gap") : h("span", letter !== "_" && letter))),
    ),
  ];
}

function coverLines(choices, drawer) {
  if (!choices.length) return [waitingDots(), h("h2", t.isPicking(drawer))];
  const pick = (word) => button(".primary", () => act("word-selected", { word }), word);
  return [h("h2", t.pickWord), h("div.row", { role: "group", "aria-label": t.pickWord }, choices.map(pick))];
}
