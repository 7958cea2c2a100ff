// A console for a room of Battlecards: send an event, end the turn, and see the traffic.

import { send } from "../../actions.js";
import { button, form, h, recoverFocus, region } from "../../dom.js";
import { clock } from "../../ui/clock.js";
import { invite } from "../../ui/invite.js";
import { log } from "../../ui/log.js";
import { avatar, awayBadge, badge, field, nameTag } from "../../ui/parts.js";
import { t } from "./texts.js";

const EXAMPLE = '{"type": "play", "card": "fire", "slot": 2}';
/** Lines are kept in the tab's storage, which a hundred of the largest events would overflow. */
const MAX_SHOWN = 2000;

const BADGES = { sending: "", sent: ".accent", refused: ".warning", received: ".good" };

const trafficLine = ({ fate, event, json, refusal }) =>
  h("p", badge(BADGES[fate], null, t.fates[fate]), h("b", event), refusal && h("span", refusal), h("code", json));

const playerRow = (player, role) =>
  h(
    "li",
    avatar(player),
    h("span.lines", nameTag(player), h("small.muted", t.roles[role])),
    player.away && awayBadge(),
  );

export function table(room, signal) {
  const traffic = log(t.traffic, trafficLine);
  const status = h("h2", { "aria-live": "polite", tabindex: -1 });
  const timer = clock(signal);
  const players = region("ul.list", (rows) => rows.map(([player, role]) => playerRow(player, role)));
  const invitation = invite(room.view);
  const editor = h(
    "textarea",
    { rows: 3, spellcheck: "false", oninput: () => editor.setCustomValidity("") },
    EXAMPLE,
  );
  // It is marked rather than disabled: a disabled button would drop the keyboard's focus.
  const endTurn = button("", () => endTurn.ariaDisabled === "true" || endThisTurn(), t.endTurn);
  const controls = form(
    ".stack",
    sendEvent,
    field(t.event, editor),
    h("div.row", h("button.primary", t.send), endTurn),
  );

  function record(fate, event, payload) {
    const json = JSON.stringify(payload) ?? "";
    return traffic.add({ fate, event, json: json.length > MAX_SHOWN ? `${json.slice(0, MAX_SHOWN)}…` : json });
  }

  function endThisTurn() {
    emit("end_turn", undefined, { expect: { turnNumber: room.view.state.turnNumber } });
  }

  async function emit(event, payload, options) {
    const amend = record("sending", event, payload);
    const { ok, refusal } = await send(event, payload, options);
    if (ok || refusal) amend({ fate: ok ? "sent" : "refused", refusal });
  }

  function sendEvent() {
    try {
      emit("game_event", JSON.parse(editor.value));
    } catch (error) {
      editor.setCustomValidity(t.notJson(error.message));
      editor.reportValidity();
    }
  }

  room.onAny((event, payload) => event.startsWith("salas:") || record("received", event, payload), { signal });

  return {
    element: h(
      "div.battlecards",
      h("section.card", h("header", status, timer.element), players.element, invitation, controls),
      h("section.card.traffic", h("h2.caption", t.traffic), traffic.element),
    ),
    update({ phase, you, players: seated, state: { role, currentTurn, secondsLeft } }) {
      const mine = phase === "playing" && role === currentTurn;
      const otherRole = role === "host" ? "guest" : "host";
      const text = { waiting: t.waiting, over: t.over }[phase] ?? (mine ? t.yourTurn : t.theirTurn);
      if (status.textContent !== text) status.textContent = text;
      players.update(seated.map((player) => [player, player.id === you ? role : otherRole]));
      invitation.hidden = phase !== "waiting";
      controls.hidden = phase !== "playing";
      endTurn.ariaDisabled = !mine;
      timer.set({ left: secondsLeft, mine });
      recoverFocus(status);
    },
  };
}
