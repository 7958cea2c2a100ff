// The read-only HTTP API.

export async function get(path, query = {}) {
  const response = await fetch(`/api/${path}?${new URLSearchParams(query)}`);
  if (!response.ok) throw new Error(`/api/${path} answered ${response.status}`);
  return response.json();
}

// Should this fail, nothing says what is on, and the page offers only rooms by code.
const catalog = await get("games").catch(() => null);

export const isOn = (feature) => catalog?.features.includes(feature) ?? false;

/** Whether a feature that is read over HTTP, such as the lobby, is there to be read. */
export const isReadable = (feature) => isOn("api") && isOn(feature);

export const isServed = (game) => catalog?.items.some(({ name }) => name === game) ?? true;

/** What a game offers on this server: `{quickMatch, bots, spectators, rematch, resign}`. */
export const offers = (game) => catalog?.items.find(({ name }) => name === game) ?? { bots: [] };
