// The read-only HTTP API.

export async function get(path, query = {}) {
  const response = await fetch(`/api/${path}?${new URLSearchParams(query)}`);
  if (!response.ok) throw new Error(`/api/${path} answered ${response.status}`);
  return response.json();
}

// With the API switched off nothing says what is on, so the page offers only rooms by code.
const catalog = await get("games").catch(() => null);

export const isOn = (feature) => catalog?.features.includes(feature) ?? false;

export const isServed = (game) => catalog?.items.some(({ name }) => name === game) ?? true;

/** What a game offers on this server: `{quickMatch, bots, spectators, rematch, resign}`. */
export const offers = (game) => catalog?.items.find(({ name }) => name === game) ?? { bots: [] };
