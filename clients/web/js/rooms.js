// From a code as someone typed it to the room that they mean.

import { get, isOn } from "./api.js";
import { games } from "./games/index.js";
import { findToken } from "./identity.js";

const AROUND = /^[\s\p{P}\p{S}]+|[\s\p{P}\p{S}]+$/gu;

const LABELLED = /(?:\b(?:sala|room|c[oó]digo|code)\b|:)(.*)/is;
/** Six characters as this page's games draw them. Small letters alone may be a word of a room's name. */
const DRAWN = /\b(?:(?=[a-zA-Z]*\d)[a-zA-Z2-9]{6}|[A-HJ-NP-Z]{6})\b/;

/** The one likeliest code in a text, for when the server cannot be asked to try several. */
function likeliest(typed) {
  const text = typed.normalize("NFKC").replace(/\p{Default_Ignorable_Code_Point}/gu, "");
  return text.match(LABELLED)?.[1].match(DRAWN)?.[0] ?? (text.replace(AROUND, "") || typed);
}

/**
 * The room with this code, in `game` or else in another: `{game, code, phase, players}`, or null if there is none.
 * If the API cannot tell, `phase` is missing, and only an attempt to join will show.
 */
export async function findRoom(game, typed) {
  // A code goes into a request's address, which proxies log. A token that was pasted by mistake must not.
  if (findToken(typed)) return null;
  const guess = { game, code: likeliest(typed) };
  if (!isOn("api")) return guess;
  try {
    const { items } = await get("lookup", { code: typed });
    const rooms = items.flatMap((room) => {
      const known = games.find(({ name }) => name === room.game);
      return known ? [{ ...room, game: known }] : [];
    });
    return rooms.find((room) => room.game === game) ?? rooms[0] ?? null;
  } catch {
    return guess;
  }
}

/** "open", "full" or "over". A game says `hasSeat(room)` if it takes players after its start. */
export function stateOf(room) {
  if (!room.phase || (room.game.hasSeat?.(room) ?? room.phase === "waiting")) return "open";
  return room.phase === "over" ? "over" : "full";
}
