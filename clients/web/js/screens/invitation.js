// Where an invite link leads. Joining takes a click, so that a link's preview cannot take the seat.

import { offers } from "../api.js";
import { button, h } from "../dom.js";
import { homeOf } from "../routes.js";
import { enter } from "../seat.js";
import { t } from "../texts.js";
import { icon } from "../ui/icons.js";
import { nicknameField } from "../ui/nickname.js";
import { artOf, rulesOf } from "../ui/parts.js";

export function invitationScreen(game, code) {
  const watch = () => enter("salas:watch", { game: game.name, code });
  const element = h(
    "section.card.notice",
    artOf(game),
    h("div", h("p.caption", t.invited), h("h1", game.title), h("p.muted", `${t.room} `, h("bdi", code))),
    nicknameField(),
    h(
      "div.row",
      button(".primary.large", () => game.join(code), t.join),
      offers(game.name).spectators && button(".large", watch, icon("eye"), t.watch),
    ),
    rulesOf(game),
    h("a", { href: homeOf(game.name) }, t.home),
  );
  return { element, game, title: game.title };
}
