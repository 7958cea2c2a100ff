// The read-only HTTP API.

import { pause } from "./dom.js";
import { identity, token } from "./identity.js";

const RETRY_MILLISECONDS = [400, 1200];
const TIMEOUT_MILLISECONDS = 8000;
/** The routes that answer only a player, or that show a player their own private matches. */
const AS_PLAYER = /^(lobby|lookup|players\/[^/]+\/matches)$/;

export class ApiError extends Error {
  /** `status` is 0 if there was no answer. */
  constructor(status, code) {
    super(`The API answered ${status}`);
    Object.assign(this, { status, code });
  }
}

/** Tries again if the network or the server fails. Rejects with an `ApiError`. */
export async function get(path, query = {}) {
  for (const milliseconds of RETRY_MILLISECONDS) {
    try {
      return await getOnce(path, query);
    } catch (error) {
      if (error.status >= 400 && error.status < 500) throw error;
      await pause(milliseconds);
    }
  }
  return getOnce(path, query);
}

async function getOnce(path, query) {
  const signal = AbortSignal.timeout(TIMEOUT_MILLISECONDS);
  const headers = AS_PLAYER.test(path) ? credentials() : {};
  const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, { headers, signal }).catch(() => null);
  const body = await response?.json().catch(() => null);
  if (response?.ok && body) return body;
  throw new ApiError(response?.status ?? 0, body?.error?.code);
}

/** What the server knows the player by when they connect. A token may be left from when it asked for one. */
function credentials() {
  const secret = catalog.needsToken ? token.get() : identity().key;
  if (!secret) throw new ApiError(401, "unauthorized");
  return { Authorization: `Bearer ${secret}` };
}

let catalog;

/** Everything below needs this to have succeeded. */
export async function loadCatalog() {
  catalog = await get("games");
}

export const isOn = (feature) => catalog.features.includes(feature);

/** Whether a feature that is read over HTTP, such as the lobby, is there to be read. */
export const isReadable = (feature) => isOn("api") && isOn(feature);

/** What a game offers on this server, `{quickMatch, bots, spectators, rematch, resign, invitations}`, if it is served at all. */
export const offers = (game) => catalog.items.find(({ name }) => name === game);
