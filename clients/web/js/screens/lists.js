// Home's lists: open rooms, the leaderboard, and the player's own matches.

import { get, isOn, isReadable } from "../api.js";
import { client, user } from "../connection.js";
import { button, h, pause, region } from "../dom.js";
import { t } from "../texts.js";
import { matchLine } from "../ui/matches.js";
import { avatar, nameOf, nameTag, twoLines, waitingDots } from "../ui/parts.js";

const PAGE = 5;
const LOBBY_MILLISECONDS = 10_000;
const LEADERBOARD_MILLISECONDS = 30_000;
const SLOWEST_MILLISECONDS = 60_000;
/** A match that has just ended, or a new nickname, takes a moment to reach history. */
const RECORDING_MILLISECONDS = 2000;

/** A new page has neither, and so reads history only once. */
const mayBeRecording = () => hasChangedScreen || performance.now() > RECORDING_MILLISECONDS;
let hasChangedScreen = false;
addEventListener("hashchange", () => (hasChangedScreen = true));

export function lists(game, signal) {
  const recorded = game.recorded && isReadable("history") && isOn("identity");
  return [
    game.describeRoom && isReadable("lobby") && openRooms(game, signal),
    recorded && history(game, signal),
  ];
}

/**
 * A card that shows the first pages of what `load({limit, cursor})` returns, and more on demand. Above them,
 * `before.draw` shows whatever `before.find(items)` returns.
 */
function pagedList({ title, empty, load, row, before, signal }) {
  let pages = 1;
  let items = null;
  let latest = 0;
  let found = { next: null };
  const body = region("div.stack", (items, hasMore, hasFailed, _user, first) => [
    first && before.draw(first),
    !items && !hasFailed && h("div.empty", waitingDots()),
    items && (items.length ? h("ul.list", items.map(row)) : h("p.empty", empty)),
    hasMore && button(".small", showMore, t.more),
    hasFailed && [h("p.empty", items ? t.refreshFailed : t.loadFailed), button(".small", refresh, t.retry)],
  ]);

  async function read() {
    let { items, next } = await load({ limit: PAGE });
    for (let number = 1; number < pages && next; number++) {
      const page = await load({ limit: PAGE, cursor: next });
      items = items.concat(page.items);
      next = page.next;
    }
    return { items, next };
  }

  /** Resolves to whether it worked. A failure leaves what was shown. */
  async function refresh() {
    const number = ++latest;
    const answer = signal.aborted ? null : await read().catch(() => null);
    if (number === latest) {
      found = answer;
      items = answer?.items ?? items;
      draw();
    }
    return Boolean(answer);
  }

  /** A row may mark the player, whose id can come after the list. */
  const draw = () => body.update(items, Boolean(found?.next), !found, client.user, items && before?.find(items));

  function showMore() {
    pages += 1;
    refresh();
  }

  draw();
  user().then(draw);
  return { element: h("section.card", { "aria-label": title }, h("h2", title), body.element), refresh, draw };
}

function openRooms(game, signal) {
  const { element, refresh } = pagedList({
    title: t.openRooms,
    empty: t.noRooms,
    load: (page) => get("lobby", { game: game.name, ...page }),
    row(room) {
      const host = { name: room.host };
      const join = button(".small", () => game.join(room.code).then(({ ok }) => ok || refresh()), t.join);
      join.ariaLabel = t.joinRoomOf(nameOf(host));
      const lines = twoLines(nameTag(host), game.describeRoom(room));
      return h("li", { "data-key": room.code }, avatar(host), lines, join);
    },
    signal,
  });
  poll(refresh, LOBBY_MILLISECONDS, signal);
  return element;
}

/** A hidden page asks for nothing, and one that has been refused asks less and less often. */
async function poll(refresh, interval, signal) {
  document.addEventListener("visibilitychange", () => document.hidden || refresh(), { signal });
  let wait = interval;
  for (let isFirst = true; !signal.aborted; isFirst = false) {
    if (isFirst || !document.hidden) wait = (await refresh()) ? interval : Math.min(2 * wait, SLOWEST_MILLISECONDS);
    await pause(wait);
  }
}

function history(game, signal) {
  let standing = null;
  let hasPlayed = false;
  const leaders = pagedList({
    title: t.leaderboard,
    empty: t.noLeaders,
    load: (page) => get("leaderboard", { game: game.name, ...page }),
    row: leaderLine,
    before: {
      find: (shown) => !shown.some((leader) => leader.user === client.user) && standing,
      draw: (own) => h("div.standing", h("p.caption", t.yourRank), h("ul.list", { "aria-label": t.yourRank }, leaderLine(own))),
    },
    signal,
  });
  const matches = pagedList({
    title: t.myMatches,
    empty: t.noMatches,
    async load(page) {
      const found = await get(`players/${await user()}/matches`, page);
      hasPlayed ||= found.items.length > 0;
      if (!page.cursor) refreshStanding();
      return found;
    },
    row: (match) => matchLine(match, client.user),
    signal,
  });

  async function refreshStanding() {
    if (hasPlayed) standing = await ownRank(game).catch(() => standing);
    leaders.draw();
  }

  const refresh = () => Promise.all([leaders.refresh(), matches.refresh()]);
  // Twice, since busy servers may take longer.
  const refreshSoon = () => [1, 4].forEach((times) => pause(times * RECORDING_MILLISECONDS).then(refresh));
  let name = null;
  function greeted(event, hello) {
    if (event !== "salas:hello" || hello.name === name) return;
    if (mayBeRecording()) refreshSoon();
    name = hello.name;
  }

  client.onAny(greeted, { signal });
  matches.refresh();
  poll(() => (refreshStanding(), leaders.refresh()), LEADERBOARD_MILLISECONDS, signal);
  if (mayBeRecording()) refreshSoon();
  return [leaders.element, matches.element];
}

async function ownRank(game) {
  const { games } = await get(`players/${client.user}`);
  const isRated = typeof games[game.name]?.rating === "number";
  return isRated && get(`players/${client.user}/rank`, { game: game.name });
}

const leaderLine = (leader) =>
  h(
    "li",
    h("span.rank", leader.rank),
    avatar(leader),
    twoLines(
      h("span.who", nameTag(leader), leader.user === client.user && h("small.muted", `(${t.you})`)),
      t.record(leader.won, leader.played),
    ),
    h("strong", { title: t.rating }, Math.round(leader.rating)),
  );
