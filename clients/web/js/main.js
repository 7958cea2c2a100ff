// Which screen is shown: the room, if the server has seated us, and otherwise what the address names.

import { changeToken, claimPage } from "./account.js";
import { loadCatalog, offers } from "./api.js";
import { client, openConnection } from "./connection.js";
import { h, pause } from "./dom.js";
import { games } from "./games/index.js";
import { takeTokenFromAddress } from "./identity.js";
import { language } from "./language.js";
import { homeOf, parse, roomOf } from "./routes.js";
import { homeScreen } from "./screens/home.js";
import { invitationScreen } from "./screens/invitation.js";
import { replayScreen } from "./screens/replay.js";
import { roomScreen } from "./screens/room.js";
import { follow, heldRooms, isKept, leave, showMissedResult, watchRefusals } from "./seat.js";
import { notedRoom } from "./storage.js";
import { t } from "./texts.js";
import { watchConnection } from "./ui/banner.js";
import { gatheringScreen, watchChallenges } from "./ui/challenges.js";
import { clearNotice } from "./ui/notices.js";
import { waitingDots } from "./ui/parts.js";
import { mayUseLink } from "./ui/signin.js";

const CATALOG_RETRY_MILLISECONDS = 3000;

const main = document.querySelector("main");

let lifetime = new AbortController();
/** The room on show: `{room, address, mayLeave}`. */
let seated = null;

/** Replace the screen. `build` gets a signal that aborts when the new one is replaced in turn. */
function show(build) {
  lifetime.abort();
  lifetime = new AbortController();
  const screen = build(lifetime.signal);
  document.title = screen.title ? `${screen.title} · Salas` : "Salas";
  main.dataset.game = screen.game?.name ?? "";
  main.replaceChildren(screen.element);
  (main.querySelector("[aria-current]") ?? main).focus({ preventScroll: true, focusVisible: false });
  scrollTo(0, 0);
  screen.shown?.();
  return screen;
}

function showWaiting(title, detail) {
  const element = h("section.card.notice", waitingDots(), h("h1", title), detail && h("p.muted", detail));
  show(() => ({ element }));
}

function showAddress() {
  const { replay, code, game: name } = parse(location.hash);
  const served = games.filter((game) => offers(game.name));
  const game = served.find((game) => game.name === name);
  seated = null;
  if (replay) show((signal) => replayScreen(replay, signal));
  else if (game && code) show((signal) => invitationScreen(game, code, signal));
  else show((signal) => homeScreen(served, game ?? served[0], signal));
}

function showRoom(room) {
  const game = games.find(({ name }) => name === room.game);
  const address = roomOf(room.game, room.code);
  follow(room);
  const draw = (build) => (seated = { room, address, ...show(build) });
  const drawTable = () => draw((signal) => roomScreen(game, room, signal));
  if (room.view.gathering) {
    draw(() => gatheringScreen(game, room.view));
    room.onView((view) => view.gathering || drawTable(), { signal: lifetime.signal });
  } else drawTable();
  // An invitation becomes its room, however the code was spelled; from home, Back leads out again.
  history[parse(location.hash).code ? "replaceState" : "pushState"](null, "", address);
  room.onEnd((reason) => {
    if (seated?.room !== room || isKept(reason)) return;
    // After a lost seat the address stays, and shows what has become of the room.
    if (reason !== "seat_lost" && reason !== "no_room") history.replaceState(null, "", homeOf(room.game));
    showAddress();
  });
}

/** Every way out of a room, the browser's Back included, is a change of address. */
async function navigate() {
  const offered = takeTokenFromAddress();
  if (offered) {
    const route = location.hash;
    const mayUse = await mayUseLink(offered);
    if (mayUse && !changeToken(offered, route)) return;
    if (mayUse) client.reconnect();
    // A link that is declined, or that only renews the token, leads out of no room.
    if (seated && (!mayUse || route === "#/")) history.replaceState(null, "", seated.address);
  }
  const left = seated;
  if (left && !left.room.ended) {
    if (location.hash === left.address) return;
    const agreed = await left.mayLeave();
    if (seated !== left) return;
    if (!agreed) return history.pushState(null, "", left.address);
    seated = null;
    leave(left.room);
  }
  clearNotice();
  showAddress();
}

/** A client that was stopped, as before a sign-in, may come back as someone else, or to find its seat gone. */
function watchReturns() {
  let wasStopped = false;
  client.onStatus(async (status) => {
    wasStopped ||= isKept(status);
    if (!wasStopped || status !== "online") return;
    wasStopped = false;
    await heldRooms(); // By its answer, a seat that could be taken back has been.
    if (!client.room) showOutside();
  });
}

function showOutside() {
  showAddress();
  showMissedResult();
}

/** Without the catalog nothing says which games and features there are, so no screen can be drawn. */
async function waitForCatalog() {
  for (let isFirst = true; ; isFirst = false) {
    try {
      return await loadCatalog();
    } catch {
      if (isFirst) showWaiting(t.unreachable, t.keepsTrying);
      await pause(CATALOG_RETRY_MILLISECONDS);
    }
  }
}

async function start() {
  document.documentElement.lang = language;
  const offered = takeTokenFromAddress();
  if (offered && (await mayUseLink(offered))) changeToken(offered);
  claimPage();
  await waitForCatalog();
  openConnection();
  watchConnection();
  watchRefusals();
  watchChallenges();
  client.onRoom(showRoom);
  watchReturns();
  addEventListener("hashchange", navigate);
  // A link to another room, or to a replay, comes first. The seat that this tab had waits, and home offers it.
  const { code, replay } = parse(location.hash);
  const noted = notedRoom.get();
  if (code && noted ? code.toUpperCase() === parse(noted).code.toUpperCase() : !replay && (code || noted)) {
    showWaiting(t.connecting);
    if (await client.restore({ tabOnly: true }).catch(() => null)) return;
  }
  showOutside();
}

start();
