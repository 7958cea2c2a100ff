// English or Spanish, whichever the browser prefers. Every text is a pair, so neither can be forgotten.

const LANGUAGES = ["en", "es"];

export const language =
  navigator.languages.map((tag) => tag.slice(0, 2)).find((code) => LANGUAGES.includes(code)) ?? "en";

export const pick = (pair) => pair[LANGUAGES.indexOf(language)];

/** `{key: [english, spanish]}` as `{key: text}`. */
export const translate = (pairs) =>
  Object.fromEntries(Object.entries(pairs).map(([key, pair]) => [key, pick(pair)]));

export const count = (number, one, many = `${one}s`) => `${number} ${number === 1 ? one : many}`;

export const day = (iso) => new Date(iso).toLocaleDateString(language, { day: "numeric", month: "short" });

export function duration(seconds) {
  if (seconds > 60 && seconds % 60 === 0) return `${seconds / 60} min`;
  return `${seconds} s`;
}
