// Quick match: the wait for an opponent, which may end with a bot.

import { send, socket } from "../connection.js";
import { button, fill, h } from "../dom.js";
import { enter } from "../seat.js";
import { t } from "../texts.js";
import { botButtons } from "../ui/bots.js";
import { openDialog } from "../ui/notices.js";
import { waitingDots } from "../ui/parts.js";

/** Ask for a match. `signal` aborts when home gives way to the room. */
export function quickMatch(game, signal) {
  const ask = () => send("salas:quick-match", { game });
  const offer = h("div", { "aria-live": "polite" });
  const dialog = openDialog(
    { title: t.searching, signal },
    waitingDots(),
    h("p.muted", t.searchingHint),
    offer,
    button("", () => dialog.close(), t.cancel),
  );
  const settle = () => dialog.close("settled");

  function playBot(level) {
    send("salas:cancel");
    enter("salas:play-bot", { game, level });
    settle();
  }

  const listeners = Object.entries({
    connect: ask, // A ticket does not outlive its connection.
    "salas:bot-offer": ({ levels }) => fill(offer, botButtons(t.botOffer, levels, playBot)),
    "salas:error": settle,
    error: settle,
  });
  for (const [event, listener] of listeners) socket.on(event, listener);
  dialog.addEventListener("close", () => {
    for (const [event, listener] of listeners) socket.off(event, listener);
    if (!dialog.returnValue && !signal.aborted) send("salas:cancel");
  });
  if (socket.connected) ask();
}
