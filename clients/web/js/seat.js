// The end of a seat: giving it up, being told why it ended, and hearing of a match that ended meanwhile.

import { get, isReadable } from "./api.js";
import { client, user } from "./connection.js";
import { h } from "./dom.js";
import { inOwnLanguage } from "./refusals.js";
import { roomOf } from "./routes.js";
import { forgetRoom, lastSeated, lasting, notedRoom } from "./storage.js";
import { t } from "./texts.js";
import { matchLine } from "./ui/matches.js";
import { clearNotice, notify, toast } from "./ui/notices.js";

/** `{game, at}`: this browser was in a match at that time, and has not seen it end. */
const unfinished = lasting("unfinished");

/** When the server itself ends a seat, a refusal with the same code comes first, and has the text. */
let lastRefusal = null;
let leaving = Promise.resolve();

export function leave(room) {
  leaving = room.leave();
}

/** Settles once the server knows that the last room was left. */
export const afterLeaving = () => leaving;

/** The rooms that keep a seat for this player. If the server does not say, Join still gives them their own. */
export const heldRooms = () => leaving.then(() => client.rooms()).catch(() => []);

/** Whether a seat that ended for this reason comes back with the connection. The banner says how. */
export const isKept = (reason) => reason === "displaced" || reason === "refused";

export function watchRefusals() {
  client.onRefusal(({ code, message }) => {
    lastRefusal = { code, text: inOwnLanguage(message) };
    toast(lastRefusal.text);
  });
}

/** Call this before the room's screen is built, which reads what the tab has kept. */
export function follow(room) {
  const address = roomOf(room.game, room.code);
  if (notedRoom.get() !== address) forgetRoom();
  notedRoom.set(address);
  if (room.view.you) lastSeated.set(address);
  lastRefusal = null;
  clearNotice();

  room.onView(({ game, you, phase }) => {
    if (you) unfinished.set(phase === "waiting" || phase === "over" ? null : { game, at: client.now() });
  });
  room.onEnd((reason) => {
    if (isKept(reason)) return;
    forgetRoom();
    if (reason === "left") return unfinished.set(null);
    notify(t.seatEnds[reason] ?? (lastRefusal?.code === reason ? lastRefusal.text : t.seatEnded));
    showMissedResult();
  });
}

export async function showMissedResult() {
  const missed = unfinished.get();
  if (!missed || !isReadable("history")) return;
  const me = await user();
  // After a failure it is still unfinished, so the next visit asks again.
  const page = await get(`players/${me}/matches`).catch(() => null);
  const match = page?.items.findLast(
    ({ game, endedAt }) => game === missed.game && Date.parse(endedAt) >= missed.at,
  );
  if (!match || client.room) return;
  unfinished.set(null);
  notify(t.endedMeanwhile, h("ul.list", matchLine(match, me)));
}
