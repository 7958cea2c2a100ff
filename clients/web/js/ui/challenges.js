// Challenges: making one, waiting for the answer, and being asked.

import { enter } from "../actions.js";
import { offers } from "../api.js";
import { client } from "../connection.js";
import { button, h } from "../dom.js";
import { games } from "../games/index.js";
import { homeOf } from "../routes.js";
import { t } from "../texts.js";
import { nameOf, waitingDots } from "./parts.js";

/** Whom this page last challenged. The server names them only once they have come. */
let challenged = null;

export function challengeButton(game, rival) {
  if (!rival?.user || !offers(game)?.invitations) return null;
  function challenge() {
    challenged = rival;
    enter("invite", game, rival.user);
  }
  const element = button(".small", challenge, t.challenge);
  element.ariaLabel = t.challengeWhom(nameOf(rival));
  return element;
}

/** In place of the table, while the room waits for all its players. */
export function gatheringScreen(game, { players, you }) {
  const others = players.filter(({ id }) => id !== you);
  const names = others.map((other) => nameOf(!other.name && other.user === challenged?.user ? challenged : other));
  const cancel = h("a.button", { href: homeOf(game.name) }, t.cancel);
  const element = h("section.card.notice", waitingDots(), h("h1", t.waitingFor(names.join(", "))), cancel);
  return { element, game, title: game.title, mayLeave: async () => true };
}

/** A challenge does not interrupt a match: it is shown once the player is free. */
export function watchChallenges() {
  const list = document.querySelector("#challenges");
  const hideWhileBusy = (view) => (list.hidden = Boolean(view?.you) && !["waiting", "over"].includes(view.phase));
  client.onRoom((room) => {
    room.onView(hideWhileBusy);
    room.onEnd(() => hideWhileBusy(null));
  });
  let user = null;
  client.on("salas:hello", (hello) => {
    if (user && user !== hello.user) list.replaceChildren();
    user = hello.user;
  });
  client.onInvitation(({ game: name, code, from, name: nickname }) => {
    const game = games.find((each) => each.name === name);
    if (!game) return;
    const answer = (send) => () => (card.remove(), send());
    const card = h(
      "div.card",
      { "data-key": from },
      h("strong", t.challengedBy(nameOf({ name: nickname }), game.title)),
      button(".small.primary", answer(() => enter("resume", name, code)), t.accept),
      button(".small", answer(() => client.decline(name, code).catch(() => {})), t.decline),
    );
    [...list.children].find((earlier) => earlier.dataset.key === from)?.remove();
    list.prepend(card);
  });
}
