// Between games: the invitation or the last podium, the settings, and the start.

import { act } from "../../actions.js";
import { button, h, region } from "../../dom.js";
import { duration } from "../../language.js";
import { replayInNewTab } from "../../ui/ending.js";
import { invite } from "../../ui/invite.js";
import { choice, nameOf } from "../../ui/parts.js";
import { podium } from "./scores.js";
import { t } from "./texts.js";

const times = (...seconds) => seconds.map((value) => [value, duration(value)]);

function change({ target: { name, value } }) {
  act("settings", { [name]: name === "language" ? value : Number(value) });
}

export function lobby(view) {
  const top = region("div.stack.centred", (scores, reason) =>
    scores ? podium(scores, reason) : invite(view),
  );
  const replay = region("div.stack.centred", replayInNewTab);
  const settings = h(
    "fieldset.settings",
    { onchange: change, "aria-label": t.settings },
    choice("language", t.words, [
      ["en", "English"],
      ["es", "Español"],
    ]),
    choice(
      "rounds",
      t.rounds,
      [1, 2, 3, 5].map((number) => [number, number]),
    ),
    choice("pickSeconds", t.pickTime, times(7, 15, 30)),
    choice("guessSeconds", t.drawTime, times(30, 45, 60, 90)),
  );
  const start = region("div.stack.centred", (alone, owner, again) => {
    if (alone) return h("p.offer", t.needCompany);
    if (owner) return h("p.offer", t.ownerStarts(owner));
    return button(".bright.large", () => act("start-game"), again ? t.playAgain : t.start);
  });
  start.element.ariaLive = "polite";

  return {
    element: h("section.card.lobby", { tabindex: -1 }, top.element, start.element, replay.element, settings),
    update(view) {
      const { users, ownerId, settings: chosen } = view.state;
      const over = view.phase === "over";
      const owns = view.you === ownerId;
      top.update(view.state.podium, view.result?.reason);
      replay.update(over && view.result?.id);
      start.update(users.length < 2, !owns && nameOf(users.find(({ id }) => id === ownerId)), over);
      settings.disabled = !owns;
      for (const input of settings.querySelectorAll("input"))
        input.checked = input.value === `${chosen[input.name]}`;
    },
  };
}
