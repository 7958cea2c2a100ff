// A room's sends and emits, in one order. Each is repeated until it is answered. The server knows a repeat by its
// number, so however often one arrives, it takes effect once.
//
// The server keeps only a client's last answer. So nothing follows a send until that has come. An emit needs none of
// its own: what follows it goes at once and names it as `after`, and an answer covers all that came before.

import { deferred, ignore, sleep } from "./async.js";
import { Dropped, Interrupted, Refusal, isTemporary } from "./errors.js";
import { randomText } from "./storage.js";

const REPEAT_MS = 1000;
/** Well within the burst that a gateway allows, and enough for a fast pen on a slow link. */
const MAX_UNDER_WAY = 256;
/** No server takes more. A much larger frame would close the connection, as often as it was repeated. */
const MAX_PAYLOAD_BYTES = 1 << 20;

export class Sends {
  #client = randomText(6);
  #room;
  #link;
  #lastNumber = 0;
  /** The unanswered, oldest first: each is a deferred with `{send, isEmit, hasBytes, round}`. */
  #queue = [];
  /** In each round, all are sent once, in order. A copy that fails ends it, and it is null until the next. */
  #round = {};
  #ended = null;

  /** `link` has `whenReady()`, `request(event, payload)`, `save()` and `report(refusal)`. */
  constructor({ game, code }, link) {
    this.#room = `${game}:${code}`;
    this.#link = link;
  }

  /** What the next page in this tab is to repeat. Storage holds no bytes, so it ends before any. */
  get unanswered() {
    const sends = this.#queue.filter(({ isEmit }) => !isEmit);
    const end = sends.findIndex(({ hasBytes }) => hasBytes);
    return sends.slice(0, end < 0 ? undefined : end).map(({ send }) => send);
  }

  get hasEmits() {
    return this.#queue.some(({ isEmit }) => isEmit);
  }

  /** Each keeps the client and the number that the last page gave it, and so still takes effect once. */
  takeOver(unanswered) {
    for (const send of unanswered) if (send.room === this.#room) this.#unawaited(this.#enqueue({ send }));
  }

  async send(event, value, { expect } = {}, isEmit = false) {
    if (this.#ended) throw new Interrupted(this.#ended);
    const { copy, hasBytes } = snapshot({ payload: value, expect });
    const send = { client: this.#client, number: ++this.#lastNumber, room: this.#room, event, ...copy };
    return this.#enqueue({ send, isEmit, hasBytes });
  }

  emit(event, value, options) {
    this.#unawaited(this.send(event, value, options, true));
  }

  async whenSettled() {
    while (this.#queue.length) await this.#queue.at(-1).promise.catch(ignore);
  }

  onAnswer({ client, number, value, refusal }) {
    const place = this.#queue.findIndex(({ send }) => send.client === client && send.number === number);
    for (const entry of this.#queue.slice(0, place + 1)) {
      this.#settle(entry, refusal && entry.send.number === number && new Refusal(refusal), value);
    }
  }

  end(reason) {
    this.#ended = reason;
    for (const entry of this.#queue.splice(0)) entry.reject(new Interrupted(reason));
  }

  #unawaited(promise) {
    promise.catch((error) => {
      if (error instanceof Refusal) this.#link.report(error);
      else if (!(error instanceof Interrupted)) throw error;
    });
  }

  #enqueue(fields) {
    const entry = { ...deferred(), ...fields };
    this.#queue.push(entry);
    if (!entry.isEmit) this.#link.save();
    this.#advance();
    return entry.promise;
  }

  #settle(entry, error, value) {
    if (!this.#queue.includes(entry)) return;
    this.#queue.splice(this.#queue.indexOf(entry), 1);
    if (error) entry.reject(error);
    else entry.resolve(value);
    if (!entry.isEmit) this.#link.save();
    this.#advance();
  }

  #advance() {
    for (const entry of this.#round ? this.#queue.slice(0, MAX_UNDER_WAY) : []) {
      if (entry.round !== this.#round) this.#sendCopy(entry, (entry.round = this.#round));
      if (!entry.isEmit) break;
    }
  }

  async #sendCopy(entry, round) {
    try {
      await this.#link.whenReady();
      const place = this.#queue.indexOf(entry);
      if (place < 0 || round !== this.#round) return;
      await this.#link.request("salas:send", { ...entry.send, after: this.#queue[place - 1]?.send.number });
    } catch (error) {
      // A copy that finds the connection in another room does not mean that no earlier copy took effect.
      const isPassing = isTemporary(error) || error.code === "no_seat";
      this.#startOver(round, isPassing ? REPEAT_MS : 0);
      if (!isPassing && !(error instanceof Dropped)) this.#settle(entry, error);
      return;
    }
    // The answer normally comes with the callback. It does not if Redis has lost it, or the seat is ending.
    await sleep(REPEAT_MS, entry.promise);
    if (this.#queue.includes(entry)) this.#startOver(round, 0);
  }

  async #startOver(round, pause) {
    if (round !== this.#round) return;
    this.#round = null;
    await sleep(pause);
    this.#round = {};
    this.#advance();
  }
}

/** A copy, since the caller may change the payload before it is sent or repeated. */
function snapshot(payload) {
  let [size, hasBytes] = [0, false];
  function copy(value) {
    if (value instanceof ArrayBuffer || ArrayBuffer.isView(value) || value instanceof Blob) {
      size += value.byteLength ?? value.size;
      hasBytes = true;
      return value instanceof Blob ? value : bytesOf(value).slice();
    }
    if (typeof value?.toJSON === "function") value = value.toJSON();
    if (Array.isArray(value)) return value.map((item) => (size++, copy(item)));
    if (value && typeof value === "object") {
      return Object.fromEntries(Object.entries(value).map(([key, item]) => ((size += 2), [copy(key), copy(item)])));
    }
    size += new TextEncoder().encode(JSON.stringify(value)).length;
    return value;
  }
  const result = copy(payload);
  if (size > MAX_PAYLOAD_BYTES) throw new Refusal({ code: "message_size", message: "The message is too large" });
  return { copy: result, hasBytes };
}

const bytesOf = (value) => new Uint8Array(value.buffer ?? value, value.byteOffset, value.byteLength);
