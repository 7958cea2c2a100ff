// Whose page this is. A page serves one player: when that changes, it is loaded anew and drops what the last one left.

import { ownerOf, subjectOf } from "../salas.js/identity.js";
import { forgetNickname, identity, token } from "./identity.js";
import { keepOnlyFor, notedRoom } from "./storage.js";

/** Null until the page has started. */
let pageOwner = null;
/** The player's earlier token, until the server has accepted the new one. A link may be old, or forged. */
let fallback = null;

const storedOwner = () => ownerOf({ key: identity().key, token: token.get() });

export const isOtherAccount = (offered) => Boolean(token.get()) && subjectOf(offered) !== subjectOf(token.get());

/** Call this before anything of a player's is read or shown. */
export function claimPage() {
  keepOnlyFor((pageOwner = storedOwner()));
  // Another tab may sign in or out, also while this page is parked in the browser's history.
  for (const event of ["storage", "pageshow"]) {
    addEventListener(event, () => storedOwner() === pageOwner || restart(routeForAnyone()));
  }
}

/** Sign in, or with null sign out. Returns whether this page goes on. If not, the next one starts at `route`. */
export function changeToken(next, route = routeForAnyone()) {
  const isOther = isOtherAccount(next);
  fallback = isOther ? null : (fallback ?? token.get());
  const isSaved = token.set(next);
  if (isOther) forgetNickname();
  if (next && (!pageOwner || storedOwner() === pageOwner)) return true;
  // Where storage is blocked, only the address can take a token to the next page.
  restart(isSaved || !next ? route : `${route}?token=${next}`);
  return false;
}

/** It is read for each connection, so that a token which one tab has renewed serves the others. */
export function tokenToPresent({ refresh }) {
  if (refresh && fallback && !isOtherAccount(fallback) && token.get()) token.set(fallback);
  return token.get() ?? undefined;
}

export const confirmToken = () => void (fallback = null);

/** The code of the last player's room is not for the next one to see. */
const routeForAnyone = () => (location.hash && location.hash !== notedRoom.get() ? location.hash : "#/");

function restart(route) {
  history.replaceState(null, "", route);
  location.reload();
}
