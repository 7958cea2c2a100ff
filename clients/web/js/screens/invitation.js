// Where an invite link leads. A new seat takes a click, so that a link's preview cannot take it.

import { enter } from "../actions.js";
import { offers } from "../api.js";
import { button, h, region } from "../dom.js";
import { findRoom, stateOf } from "../rooms.js";
import { homeOf, roomOf } from "../routes.js";
import { heldRooms } from "../seat.js";
import { lastSeated } from "../storage.js";
import { t } from "../texts.js";
import { icon } from "../ui/icons.js";
import { nicknameField } from "../ui/nickname.js";
import { toast } from "../ui/notices.js";
import { artOf, rulesOf, waitingDots } from "../ui/parts.js";

export function invitationScreen(game, typed, signal) {
  const wasOwn = lastSeated.get()?.toUpperCase() === roomOf(game.name, typed).toUpperCase();
  const caption = h("p.caption", { hidden: true }, t.invited);
  const label = h("bdi", typed);
  const nickname = nicknameField(signal);
  const choices = region("div.stack", choicesFor);
  choices.element.ariaLive = "polite";

  function choicesFor(state, code) {
    if (state === "unknown") return waitingDots();
    // After a refusal the room is not as it was shown.
    const go = (attempt) => async () => (await attempt()).ok || look();
    const join = go(() => game.join(code));
    const watch = go(() => enter("watch", game.name, code));
    const mayWatch = state !== "gone" && offers(game.name).spectators;
    return [
      state !== "open" && h("p.offer", wasOwn && state === "gone" ? t.ownRoomGone : t.roomStates[state]),
      h(
        "div.row",
        state === "open" && button(".primary.large", join, t.join),
        mayWatch && button(".large", watch, icon("eye"), state === "over" ? t.seeResult : t.watch),
        state !== "open" && h("a.button.large.primary", { href: homeOf(game.name) }, t.newGame),
      ),
    ];
  }

  async function look() {
    const room = await findRoom(game, typed);
    if (signal.aborted) return;
    if (room && room.game !== game) return location.replace(roomOf(room.game.name, room.code));
    label.textContent = room?.code ?? typed;
    caption.hidden = !room || wasOwn;
    nickname.hidden = !room || stateOf(room) !== "open";
    choices.update(room ? stateOf(room) : "gone", room?.code);
    if (room) takeOwnSeat(game.name, room.code, signal);
  }

  choices.update("unknown");
  look();
  const element = h(
    "section.card.notice.invitation",
    artOf(game),
    h("div", caption, h("h1", game.title), h("p.muted", `${t.room} `, label)),
    nickname,
    choices.element,
    rulesOf(game),
    h("a", { href: homeOf(game.name) }, t.home),
  );
  return { element, game, title: game.title };
}

/** Someone who has a seat in the room, in a closed tab or in an open one, gets that seat and not a second. */
async function takeOwnSeat(game, code, signal) {
  const isThis = (room) => room.game === game && room.code.toUpperCase() === code.toUpperCase();
  if (!(await heldRooms()).some(isThis) || signal.aborted) return;
  if ((await enter("resume", game, code)).ok) toast(t.ownSeat);
}
