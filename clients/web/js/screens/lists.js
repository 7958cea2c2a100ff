// Home's lists: open rooms, the leaderboard, and the player's own matches.

import { get, isOn, isReadable } from "../api.js";
import { user } from "../connection.js";
import { button, h, region, repeat } from "../dom.js";
import { games } from "../games/index.js";
import { day } from "../language.js";
import { replayOf } from "../routes.js";
import { t } from "../texts.js";
import { avatar, badge, nameOf, nameTag } from "../ui/parts.js";

const PAGE = 5;
const LOBBY_REFRESH_MILLISECONDS = 4000;
const RECORDING_MILLISECONDS = 2000;

export function lists(game, signal) {
  const recorded = game.recorded && isReadable("history") && isOn("identity");
  return [
    game.describeRoom && isReadable("lobby") && openRooms(game, signal),
    recorded && [leaderboard(game, signal), myMatches(signal)],
  ];
}

/** A card that shows the first pages of what `load({limit, cursor})` returns, and more on demand. */
function pagedList({ title, empty, load, row }) {
  let pages = 1;
  const body = region("div.stack", (items, hasMore) => {
    if (!items) return [h("p.empty", t.loadFailed), button(".small", refresh, t.retry)];
    if (!items.length) return h("p.empty", empty);
    return [h("ul.list", items.map(row)), hasMore && button(".small", showMore, t.more)];
  });

  async function read() {
    let { items, next } = await load({ limit: PAGE });
    for (let number = 1; number < pages && next; number++) {
      const page = await load({ limit: PAGE, cursor: next });
      items = items.concat(page.items);
      next = page.next;
    }
    return [items, Boolean(next)];
  }

  async function refresh() {
    body.update(...(await read().catch(() => [null])));
  }

  function showMore() {
    pages += 1;
    refresh();
  }

  return { element: h("section.card", { "aria-label": title }, h("h2", title), body.element), refresh };
}

const twoLines = (first, second) => h("span.lines", first, h("small.muted", second));

function openRooms(game, signal) {
  const { element, refresh } = pagedList({
    title: t.openRooms,
    empty: t.noRooms,
    load: (page) => get("lobby", { game: game.name, ...page }),
    row(room) {
      const host = { name: room.host };
      const join = button(".small", () => game.join(room.code), t.join);
      join.ariaLabel = t.joinRoomOf(nameOf(host));
      return h("li", avatar(host), twoLines(nameTag(host), game.describeRoom(room)), join);
    },
  });
  repeat(() => document.hidden || refresh(), LOBBY_REFRESH_MILLISECONDS, signal);
  return element;
}

/** A match that has just ended takes a moment to reach history. */
function refreshTwice(refresh, signal) {
  refresh();
  setTimeout(() => signal.aborted || refresh(), RECORDING_MILLISECONDS);
}

function leaderboard(game, signal) {
  const { element, refresh } = pagedList({
    title: t.leaderboard,
    empty: t.noLeaders,
    load: (page) => get("leaderboard", { game: game.name, ...page }),
    row: (leader) =>
      h(
        "li",
        h("span.rank", leader.rank),
        avatar(leader),
        twoLines(nameTag(leader), t.record(leader.won, leader.played)),
        h("strong", { title: t.rating }, Math.round(leader.rating)),
      ),
  });
  refreshTwice(refresh, signal);
  return element;
}

function myMatches(signal) {
  let me;
  const { element, refresh } = pagedList({
    title: t.myMatches,
    empty: t.noMatches,
    async load(page) {
      me = await user;
      return get(`players/${encodeURIComponent(me)}/matches`, page);
    },
    row: (match) => matchRow(match, me),
  });
  refreshTwice(refresh, signal);
  return element;
}

function matchRow(match, me) {
  const game = games.find(({ name }) => name === match.game);
  const mine = match.players.find((player) => player.user === me);
  const others = match.players.filter((player) => player !== mine);
  return h(
    "li",
    outcome(mine, others),
    twoLines(
      h("bdi.name", others.map(nameOf).join(", ")),
      `${game?.title ?? match.game} · ${day(match.endedAt)}`,
    ),
    game?.replay && h("a.button.small", { href: replayOf(match.id) }, t.replay),
  );
}

function outcome({ rank }, others) {
  if (others.some((other) => other.rank < rank)) return badge("", null, t.lost);
  return others.every((other) => other.rank === rank)
    ? badge("", null, t.drawn)
    : badge(".good", null, t.won);
}
