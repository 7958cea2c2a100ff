// Quick match: the wait for an opponent, which may end with a bot.

import { listen, send, socket } from "../connection.js";
import { button, fill, h } from "../dom.js";
import { enter } from "../seat.js";
import { t } from "../texts.js";
import { botButtons } from "../ui/bots.js";
import { openDialog } from "../ui/notices.js";
import { waitingDots } from "../ui/parts.js";

/** Returns the function that asks for a match. `signal` aborts when home gives way to another screen. */
export function quickMatch(game, signal) {
  const offer = h("div", { "aria-live": "polite" });
  let dialog = null;
  let queued = false;

  const ask = () => dialog?.open && socket.connected && send("salas:quick-match", { game });
  const settle = () => dialog?.close("settled");

  function wait() {
    if (dialog?.open) return;
    queued = false;
    const cancel = button("", () => dialog.close(), t.cancel);
    dialog = openDialog(
      { title: t.searching, signal },
      waitingDots(),
      h("p.muted", t.searchingHint),
      fill(offer),
      cancel,
    );
    dialog.addEventListener("close", ({ target }) => target.returnValue || send("salas:cancel"));
  }

  function playBot(level) {
    send("salas:cancel");
    enter("salas:play-bot", { game, level });
    settle();
  }

  listen(
    {
      connect: ask, // A ticket does not outlive its connection.
      "salas:queued"() {
        wait(); // The server also queues by itself, when an opponent fails to turn up.
        queued = true;
      },
      "salas:bot-offer": ({ levels }) => fill(offer, botButtons(t.botOffer, levels, playBot)),
      "salas:cancelled": () => queued && settle(),
      "salas:error": settle,
      error: settle,
    },
    signal,
  );

  return () => {
    wait();
    ask();
  };
}
