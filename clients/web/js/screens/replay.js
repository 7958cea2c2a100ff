// A finished match, shown by its own game.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { games } from "../games/index.js";
import { day } from "../language.js";
import { t } from "../texts.js";
import { waitingDots } from "../ui/parts.js";
import { topBar } from "./room.js";

export function replayScreen(id) {
  const element = h("div.room", h("section.card.notice", waitingDots()));

  async function load() {
    const match = await get(`matches/${encodeURIComponent(id)}/replay`).catch(() => null);
    const game = games.find(({ name }) => name === match?.game);
    if (game?.replay)
      fill(element, topBar(game, t.home, `${t.replay} · ${day(match.endedAt)}`), game.replay(match));
    else fill(element, h("section.card.notice", h("h1", t.noReplay), h("a", { href: "#/" }, t.home)));
  }

  load();
  return { element, title: t.replay };
}
