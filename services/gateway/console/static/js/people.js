// What users are called. Bans and actions hold only their ids.

import { read } from "./api.js";
import { h } from "./dom.js";
import { typed } from "./ui.js";

const AT_ONCE = 50;

const RETRY_MILLISECONDS = 5000;

/** By account: `{person, at}`. */
const known = new Map();

/** A match that has just ended takes a moment to reach history, so whoever was not found is asked for again. */
function askedAt(account) {
  const { person, at = 0 } = known.get(account) ?? {};
  return person ? Infinity : at;
}

/** Resolves to `{name}`, to null if nobody is known by it, or to undefined if that cannot be told now. */
export async function findPerson(account) {
  return (await learn([account]))[account];
}

/** For a list that is polled: it adds `name` to some more of its accounts each time. */
export async function named(accounts) {
  const due = [...new Set(accounts)].filter((account) => askedAt(account) < Date.now() - RETRY_MILLISECONDS);
  await learn(due.sort((a, b) => askedAt(a) - askedAt(b)).slice(0, AT_ONCE));
  return accounts.map((account) => ({ account, name: known.get(account)?.person?.name }));
}

export const personCell = ({ account, name }) => [name && h("strong", typed(name), " "), h("code.wrap", account)];

async function learn(accounts) {
  const found = accounts.length ? await read("people", { accounts: JSON.stringify(accounts) }).catch(() => ({})) : {};
  for (const [account, person] of Object.entries(found)) known.set(account, { person, at: Date.now() });
  return found;
}
