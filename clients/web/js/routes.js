// Addresses. They live in the fragment, so a private room's code stays out of access logs.

const path = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;

export const homeOf = (game) => path(game);
export const roomOf = (game, code) => path(game, code);
export const replayOf = (id) => path("replay", id);

export const inviteLink = (game, code) => new URL(roomOf(game, code), location.origin).href;

/** `{replay}` or `{game, code}`, each as far as the fragment tells. */
export function parse(fragment) {
  const [, first, second] = fragment.split("/").map(decode);
  return first === "replay" ? { replay: second } : { game: first?.toLowerCase(), code: second };
}

function decode(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part; // Someone typed a bare percent sign.
  }
}
