// Home: choose a game, and a way into it.

import { offers } from "../api.js";
import { button, form, h } from "../dom.js";
import { homeOf, parse, roomOf } from "../routes.js";
import { enter } from "../seat.js";
import { t } from "../texts.js";
import { botButtons } from "../ui/bots.js";
import { icon } from "../ui/icons.js";
import { nicknameField } from "../ui/nickname.js";
import { toast } from "../ui/notices.js";
import { artOf, field, rulesOf } from "../ui/parts.js";
import { lists } from "./lists.js";
import { quickMatch } from "./queue.js";

/** `games` are those that both the server and this page have, and `game` is the chosen one. */
export function homeScreen(games, game, signal) {
  if (!game) return { element: h("section.card.notice", h("h1", "Salas"), h("p.muted", t.noGames)) };
  const element = h(
    "div.home",
    h(
      "header.masthead",
      h("a.brand", { href: "#/" }, h("img", { src: "/img/salas.svg", alt: "" }), "Salas"),
      nicknameField(),
    ),
    h("div.hero", h("h1", t.headline), h("p.muted", t.tagline)),
    h(
      "nav.games",
      { "aria-label": t.games },
      games.map((each) => gameLink(each, each === game)),
    ),
    h(
      "div.ways",
      playNow(game, signal),
      withFriends(game),
      h("section.card", h("h2", t.howToPlay), rulesOf(game)),
    ),
    h("div.lists", lists(game, signal)),
  );
  return { element, game, title: game.title };
}

const gameLink = (game, chosen) =>
  h(
    "a.game",
    { href: homeOf(game.name), "data-game": game.name, "aria-current": chosen && "page" },
    artOf(game),
    h("span.about", h("strong", game.title), h("span.muted", game.pitch)),
    chosen && h("span.chosen", icon("check")),
  );

function playNow(game, signal) {
  const { quickMatch: hasQueue, bots } = offers(game.name);
  if (!hasQueue && !bots.length) return null;
  return h(
    "section.card",
    h("h2", t.playNow),
    hasQueue && button(".primary.large", quickMatch(game.name, signal), icon("bolt"), t.quickMatch),
    botButtons(hasQueue ? t.orBot : t.playBot, bots, (level) =>
      enter("salas:play-bot", { game: game.name, level }),
    ),
  );
}

function withFriends(game) {
  const code = h("input", {
    name: "code",
    required: true,
    autocapitalize: "characters",
    spellcheck: "false",
  });
  return h(
    "section.card",
    h("h2", t.withFriends),
    form(
      ".stack",
      game.create,
      h("button.primary.large", icon("plus"), t.create),
      game.options && h("details", h("summary", t.options), h("div.stack", game.options())),
    ),
    form(
      ".join",
      (fields) => goTo(game, fields),
      field(t.codeOrLink, code),
      h("button", t.join),
      offers(game.name).spectators && h("button", { name: "watch", value: "yes" }, t.watch),
    ),
  );
}

function goTo(game, { code: typed, watch }) {
  const link = typed.includes("#/") && parse(typed.trim().slice(typed.trim().indexOf("#/")));
  const code = link ? link.code : typed.trim();
  if (!code) toast(t.codeMissing);
  else if (link && link.game !== game.name) location.hash = roomOf(link.game, code);
  else if (watch) enter("salas:watch", { game: game.name, code });
  else game.join(code);
}
