// Who is playing, with no sign-up: a random key and a nickname, both kept by the browser.

import { lasting } from "./storage.js";
import { t } from "./texts.js";

export const MAX_NICKNAME = 20;

const key = lasting("key");
const name = lasting("name");

/** Thirty-two characters that nobody confuses when a code is read aloud. */
const ALPHABET = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789";

export const randomText = (length) =>
  Array.from(crypto.getRandomValues(new Uint8Array(length)), (byte) => ALPHABET[byte % 32]).join("");

function inventNickname() {
  const animal = t.animals[Math.floor(Math.random() * t.animals.length)];
  return `${animal}${10 + Math.floor(Math.random() * 90)}`;
}

if (!key.get()) key.set(randomText(26));
if (!name.get()) name.set(inventNickname());

export const identity = () => ({ key: key.get(), name: name.get() });

export const setNickname = name.set;
