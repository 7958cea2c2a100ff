// How screens ask the server for something: once for each double click, and with refusals in the player's language.

import { Interrupted, Refusal } from "../salas.js";
import { client } from "./connection.js";
import { inOwnLanguage } from "./refusals.js";
import { toast } from "./ui/notices.js";

/** The latest request, until it has its answer. */
let pending = null;
let clickHasActed = false;

// By a double click's second click the answer may have come, and have put another button under the pointer.
addEventListener(
  "click",
  (event) => {
    if (event.detail === 1) clickHasActed = false;
    if (event.detail < 2 || !clickHasActed) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

/** Send an event to the room, exactly once. Resolves to `{ok, answer}` or `{ok, refusal}`, and never rejects. */
export function send(...values) {
  clickHasActed = true;
  return outcomeOf(() => client.room?.send(...values));
}

/** As `send`, for an event that nobody means twice in a row, such as a guess. */
export const act = (...values) => request(values, () => client.room?.send(...values));

/** Go into a room by one of the client's methods: `enter("watch", game, code)`. Resolves as `act` does. */
export const enter = (method, ...values) => request([method, values], () => client[method](...values));

/** The same request, made again while it waits for its answer, shares that answer. */
function request(description, start) {
  const key = JSON.stringify(description);
  clickHasActed = true;
  if (pending?.key === key) return pending.outcome;
  const outcome = outcomeOf(start).finally(() => {
    if (pending?.outcome === outcome) pending = null;
  });
  pending = { key, outcome };
  return outcome;
}

async function outcomeOf(start) {
  try {
    const answer = start();
    return { ok: Boolean(answer), answer: await answer };
  } catch (error) {
    // Whatever interrupted it has a notice of its own.
    if (error instanceof Interrupted) return { ok: false };
    if (!(error instanceof Refusal)) throw error;
    const refusal = inOwnLanguage(error.message);
    toast(refusal);
    return { ok: false, refusal };
  }
}
