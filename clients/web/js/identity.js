// Who is playing: a random key and a nickname, or a token if the server asks for one. The browser keeps them.

import { lasting } from "./storage.js";
import { t } from "./texts.js";

export const MAX_NICKNAME = 20;

const key = lasting("key");
const name = lasting("name");
export const token = lasting("token");
/** The name in the token, which the server prefers to any nickname. */
export const givenName = lasting("given-name");

/** Thirty-two characters that nobody confuses when a code is read aloud. */
const ALPHABET = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789";

const randomText = (length) =>
  Array.from(crypto.getRandomValues(new Uint8Array(length)), (byte) => ALPHABET[byte % 32]).join("");

function inventNickname() {
  const animal = t.animals[Math.floor(Math.random() * t.animals.length)];
  return `${animal}${10 + Math.floor(Math.random() * 90)}`;
}

if (!key.get()) key.set(randomText(26));
if (!name.get()) name.set(inventNickname());

export const identity = () => ({ key: key.get(), name: name.get() });

export const setNickname = name.set;

export const forgetNickname = () => name.set(inventNickname());

/** The JWT in what someone pasted, which may have quotes, line breaks or "Bearer" around it. */
export const findToken = (text) => text.replace(/\s/g, "").match(/eyJ[\w-]+\.[\w-]+\.[\w-]+/)?.[0];

/** Take the token out of an address that ends in `token=…`, and return it. */
export function takeTokenFromAddress() {
  const [, route, query] = location.hash.match(/^#(\/[^?&#]*)?(.*)$/) ?? [];
  const given = new URLSearchParams(query?.replace(/[?#]/g, "&"));
  const found = given.get("token") ?? given.get("id_token") ?? given.get("access_token");
  if (!found) return null;
  history.replaceState(null, "", `#${route ?? "/"}`);
  return findToken(found) ?? found;
}
