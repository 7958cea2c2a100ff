// What users are called. Bans and actions hold only their ids, so each is asked for once.

import { read } from "./api.js";
import { h } from "./dom.js";
import { typed } from "./ui.js";

const AT_ONCE = 50;

const known = new Map();

/** Resolves to `{name}`, to null if nobody is known by it, or to undefined if that cannot be told now. */
export async function findPerson(account) {
  await learn([account]);
  return known.get(account);
}

/** For a list that is polled: it adds `name` to some more of its accounts each time. */
export async function named(accounts) {
  await learn([...new Set(accounts)].filter((account) => !known.has(account)).slice(0, AT_ONCE));
  return accounts.map((account) => ({ account, name: known.get(account)?.name }));
}

export const personCell = ({ account, name }) => [name && h("strong", typed(name), " "), h("code.wrap", account)];

async function learn(accounts) {
  const found = accounts.length ? await read("people", { accounts: JSON.stringify(accounts) }).catch(() => ({})) : {};
  for (const [account, person] of Object.entries(found)) known.set(account, person);
}
