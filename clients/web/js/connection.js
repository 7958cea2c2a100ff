// The page's one client of the library, which keeps the seat through reloads and lost connections.

import { connect } from "../salas.js";
import { confirmToken, tokenToPresent } from "./account.js";
import { givenName, identity, setNickname, token } from "./identity.js";

export let client;
/** The nickname that this page connects with. Another tab may have chosen a new one since. */
let nickname;

export function openConnection() {
  nickname = identity().name;
  client = connect({
    ...identity(),
    token: tokenToPresent,
    flags: ["approval", "profile"],
  });
  client.onStatus((status) => status === "online" && confirmToken());
  client.onAny((event, hello) => {
    if (event === "salas:hello") givenName.set(token.get() && hello.name !== nickname ? hello.name : null);
  });
}

/** The server reads the nickname at the handshake, so a new one takes a new connection. */
export function rename(name) {
  setNickname((nickname = name));
  client.reconnect({ name });
}

/** Whether another tab has chosen a nickname since. A new connection would give history the old one back. */
export const hasOldName = () => nickname !== identity().name;

/** The player's public id, once the server has told it. It never does if the operator has switched identity off. */
export function user() {
  return new Promise((resolve) => {
    const known = new AbortController();
    function check() {
      if (!client.user) return;
      known.abort();
      resolve(client.user);
    }
    client.onAny(check, known);
    client.onStatus(check, known);
  });
}
