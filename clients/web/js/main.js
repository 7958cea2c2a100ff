// Which screen is shown: the room, if the server has seated us, and otherwise what the address names.

import { isServed } from "./api.js";
import { socket } from "./connection.js";
import { h } from "./dom.js";
import { games } from "./games/index.js";
import { language } from "./language.js";
import { homeOf, parse, roomOf } from "./routes.js";
import { homeScreen } from "./screens/home.js";
import { invitationScreen } from "./screens/invitation.js";
import { replayScreen } from "./screens/replay.js";
import { roomScreen } from "./screens/room.js";
import { follow, isResuming, leave } from "./seat.js";
import { t } from "./texts.js";
import { watchConnection } from "./ui/banner.js";
import { waitingDots } from "./ui/parts.js";

const main = document.querySelector("main");
const served = games.filter((game) => isServed(game.name));

let lifetime = new AbortController();
let room = null;
/** A room's first events come before its first view, and so before there is a screen to take them. */
let early = [];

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
  return screen;
}

function showAddress() {
  const { replay, code, game: name } = parse(location.hash);
  const game = served.find((game) => game.name === name);
  room = null;
  early = [];
  if (replay) show(() => replayScreen(replay));
  else if (game && code) show(() => invitationScreen(game, code));
  else show((signal) => homeScreen(served, game ?? served[0], signal));
}

function showView(view) {
  const address = roomOf(view.game, view.code);
  if (room?.address !== address) {
    const game = games.find((game) => game.name === view.game);
    room = { address, ...show((signal) => roomScreen(game, view, signal)) };
    // An invitation becomes its room, however the code was spelled; from home, Back leads out again.
    history[parse(location.hash).code ? "replaceState" : "pushState"](null, "", address);
    for (const [event, payload] of early.splice(0)) room.hear(event, payload);
  }
  room.update(view);
}

/** Every way out of a room, the browser's Back included, is a change of address. */
async function navigate() {
  const left = room;
  if (left) {
    if (location.hash === left.address) return;
    const agreed = await left.mayLeave();
    if (room !== left) return;
    if (!agreed) return history.pushState(null, "", left.address);
    leave();
  }
  showAddress();
}

follow({
  view: showView,
  event: (event, payload) => (room ? room.hear(event, payload) : early.push([event, payload])),
  resumed: () => room?.resumed?.(),
  ended({ lost }) {
    // After a lost seat the address stays, and offers the way back in.
    if (!lost && room) history.replaceState(null, "", homeOf(room.game.name));
    showAddress();
  },
});

document.documentElement.lang = language;
addEventListener("hashchange", navigate);
watchConnection();
if (isResuming()) show(() => ({ element: h("section.card.notice", waitingDots(), h("h1", t.resuming)) }));
else showAddress();
socket.connect();
