// Tells one player's credentials from another's, before any server has seen them.

/** The `sub` of a JWT, or null. Only the server checks the signature. */
export function subjectOf(token) {
  try {
    const binary = atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/"));
    const text = new TextDecoder().decode(Uint8Array.from(binary, (character) => character.charCodeAt(0)));
    // A numeric subject counts as its digits, of which a JavaScript number may hold too few.
    const keepDigits = (_, value, context) => (typeof value === "number" ? (context?.source ?? `${value}`) : value);
    return JSON.parse(text, keepDigits).sub ?? null;
  } catch {
    return null;
  }
}

/**
 * The label of all that belongs to these credentials. A server goes by either the key or the subject, and does not
 * say which, so both count. The label is stored, and so it is a hash (FNV-1a) that is too short to give the key away.
 */
export function ownerOf({ key, token }) {
  const bytes = new TextEncoder().encode(JSON.stringify([String(key).trim(), subjectOf(token)]));
  return (bytes.reduce((hash, byte) => Math.imul(hash ^ byte, 0x01000193), 0x811c9dc5) >>> 0).toString(16);
}
