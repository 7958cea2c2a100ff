// The frame around any game's table: the way out, the code, the rules, and who is away.

import { h } from "../dom.js";
import { homeOf } from "../routes.js";
import { t } from "../texts.js";
import { audience } from "../ui/audience.js";
import { icon } from "../ui/icons.js";
import { invite } from "../ui/invite.js";
import { announce, confirm, dropQuestions, inform } from "../ui/notices.js";
import { iconButton, nameOf, rulesOf } from "../ui/parts.js";

export const topBar = (game, exit, subtitle, ...tools) =>
  h(
    "header.topbar",
    h("a.button.square", { href: homeOf(game.name), "aria-label": exit, title: exit }, icon("back")),
    h("div.lines", h("h1", game.title), h("small.muted", subtitle)),
    tools,
  );

export function roomScreen(game, room, signal) {
  let { view } = room;
  const table = game.table(room, signal);
  const watchers = audience(signal);
  const bar = topBar(
    game,
    t.leave,
    [`${t.room} `, h("bdi", view.code)],
    watchers.element,
    iconButton("link", t.invite, () => inform({ title: t.invite, signal }, invite(view))),
    iconButton("help", t.howToPlay, () => inform({ title: t.howToPlay, signal }, rulesOf(game))),
  );

  function update(next) {
    announceAbsences(view.players, next.players);
    const costOf = (each) => each.you && game.costOfLeaving(each);
    if ((next.result && !view.result) || costOf(next) !== costOf(view)) dropQuestions();
    view = next;
    watchers.update(view);
    table.update(view);
  }

  return {
    element: h("div.room", bar, table.element),
    game,
    title: game.title,
    shown: () => room.onView(update, { signal }),
    async mayLeave() {
      const cost = view.you && game.costOfLeaving(view);
      return !cost || confirm({ title: t.leaveTitle, text: cost, action: t.leave, signal });
    },
  };
}

function announceAbsences(before, now) {
  for (const player of now) {
    const wasAway = before.find(({ id }) => id === player.id)?.away ?? player.away;
    if (player.away !== wasAway) announce((player.away ? t.wentAway : t.cameBack)(nameOf(player)));
  }
}
