// Signing in, on a server that asks for a token. The game's own site issues it.

import { changeToken, isOtherAccount } from "../account.js";
import { client } from "../connection.js";
import { button, form, h } from "../dom.js";
import { findToken, token } from "../identity.js";
import { notedRoom } from "../storage.js";
import { t } from "../texts.js";
import { confirm, openDialog } from "./notices.js";
import { field } from "./parts.js";

let dialog = null;

export const needsToken = () => client.refusal?.code === "token";

function whyRefused() {
  if (!token.get()) return null;
  return /expired/i.test(client.refusal.message) ? t.tokenExpired : t.tokenRefused;
}

export function askForToken() {
  if (dialog?.open) return;
  const problem = h("p.problem", { role: "alert" }, whyRefused());
  const input = h("input", { name: "pasted", required: true, spellcheck: "false", autocapitalize: "off" });

  function signIn({ pasted }) {
    const found = findToken(pasted);
    if (!found) return void (problem.textContent = t.notAToken);
    if (changeToken(found)) client.reconnect();
  }

  // The dialog closes when a new connection is tried, from here or from a link, and opens again if that is refused.
  const tried = new AbortController();
  dialog = openDialog(
    { title: t.signIn, signal: tried.signal },
    h("p.muted", t.signInHint),
    form(".stack", signIn, field(t.token, input), problem, h("button.primary", t.signIn)),
  );
  client.onStatus((status) => status === "refused" || tried.abort(), tried);
}

/** Anyone can send a link, so one that would change who is signed in needs the player's consent. */
export async function mayUseLink(offered) {
  const isSeatedGuest = !token.get() && notedRoom.get();
  if (!isOtherAccount(offered) && !isSeatedGuest) return true;
  return confirm({ title: t.switchTitle, text: t.switchText, action: t.switchAccount });
}

const signOut = () => changeToken(null);

export const signOutButton = () => Boolean(token.get()) && button(".quiet.small", signOut, t.signOut);
