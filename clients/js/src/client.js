// The ways into a room and out of it, one at a time.

import { deferred, serial } from "./async.js";
import { Dropped, Interrupted, Refusal } from "./errors.js";
import { ownerOf } from "./identity.js";
import { defaultUrl } from "./platform.js";
import { Session } from "./session.js";
import { openStorage, randomText } from "./storage.js";

const FLAGS = ["recovery", "views", "changes", "resume", "codes", "notices"];
const SILENCE_MS = 5000;

export class Client {
  #identity = {};
  #storage;
  #session;
  #connection;
  #inOrder = serial();
  /** What an earlier page in this tab saved of its seat. */
  #savedSeat;
  /** Aborts the quick match that was last asked for. */
  #search = new AbortController();
  /** Numbers the ways into a room, so that one which is repeated on another connection opens no second room. */
  #entries = { client: randomText(16), number: 0 };
  /** Who was first admitted under the present name. Nobody else is given it. */
  #nameOwner = null;

  constructor({ url = defaultUrl, namespace = "/", name, key, token, flags = [], storage, silence = SILENCE_MS, io }) {
    if (!url) throw new TypeError("Outside a browser, connect() needs a url, such as http://localhost:9090");
    const options = { url: new URL(url, globalThis.location?.href), namespace: namespace.replace(/^\/?/, "/"), silence, io };
    if (!/^(http|ws)s?:$/.test(options.url.protocol)) throw new TypeError(`The url must begin with http: or https: ${url}`);

    this.#storage = openStorage(storage, `${options.url.href.replace(/\/$/, "")}${options.namespace}`);
    this.#savedSeat = this.#storage.seat.get();

    const asked = Object.fromEntries([...FLAGS, ...flags].map((flag) => [flag, true]));
    this.#session = new Session(options, this.#storage, {
      auth: async (reason) => {
        const { token, ...identity } = this.#identity;
        try {
          const auth = { ...asked, ...identity, token: typeof token === "function" ? await token(reason) : token };
          return this.#nameOwner && this.#nameOwner !== ownerOf(auth) ? { ...auth, name: undefined } : auth;
        } catch (error) {
          this.#session.listeners.refusal.call(new Refusal({ code: "token", message: `No token: ${error}` }));
          throw error;
        }
      },
      leave: (seat) => this.#leave(seat),
    });
    this.#connection = this.#session.connection;
    this.onStatus((status) => status === "online" && (this.#nameOwner ??= this.#connection.owner));
    this.reconnect({ name, key, token });
  }

  get status() {
    return this.#connection.status;
  }

  get refusal() {
    return this.#connection.refusal;
  }

  get user() {
    return this.#session.user;
  }

  get room() {
    return this.#session.seat?.room ?? null;
  }

  get lastRoom() {
    return this.#session.lastRoom;
  }

  now() {
    return this.#connection.heartbeat.now();
  }

  // Listening

  onStatus(listener, options) {
    if (!options?.signal?.aborted) listener(this.status);
    return this.#connection.statusListeners.add(listener, options);
  }

  onRoom(listener, options) {
    return this.#session.listeners.room.add(listener, options);
  }

  onAny(listener, options) {
    return this.#session.listeners.event.add(listener, options);
  }

  on(event, listener, options) {
    return this.onAny((name, payload) => name === event && listener(payload), options);
  }

  onInvitation(listener, options) {
    return this.on("salas:invited", listener, options);
  }

  onRefusal(listener, options) {
    return this.#session.listeners.refusal.add(listener, options);
  }

  // The connection

  reconnect(changes = {}) {
    const identity = Object.assign(this.#identity, changes);
    if ("name" in changes) this.#nameOwner = null;
    if (!identity.key && !this.#storage.key.get()) this.#storage.key.set(randomText(16));
    identity.key ||= this.#storage.key.get();
    this.#session.setOwner(typeof identity.token === "function" ? null : ownerOf(identity));
    this.#connection.start();
  }

  close() {
    this.#connection.stop("closed");
  }

  // Entering

  restore({ tabOnly = false } = {}) {
    this.#search.abort();
    return this.#inOrder(async () => {
      const [seat, lastRoom] = [this.#savedSeat, tabOnly ? null : this.#storage.lastRoom.get()];
      this.#savedSeat = null;
      if (!this.room && !seat && !lastRoom) return null;
      if (!this.room) this.#session.restore({ seat, lastRoom });
      await this.#session.whenReady();
      return this.room;
    });
  }

  create(game) {
    return this.enter("salas:create", { game });
  }

  join(game, code) {
    return this.enter("salas:join", { game, code });
  }

  watch(game, code) {
    return this.enter("salas:watch", { game, code });
  }

  resume(game, code) {
    return this.enter("salas:resume", { game, code });
  }

  playBot(game, level) {
    return this.enter("salas:play-bot", { game, level });
  }

  invite(game, user, { mode } = {}) {
    return this.enter("salas:invite", { game, user, mode });
  }

  async decline(game, code) {
    await this.#ask("salas:decline", { game, code });
  }

  async balances() {
    return (await this.#ask("salas:balances")).items;
  }

  #ask(event, payload) {
    return this.#session.persist(this.#session.forPresentUser(() => this.#connection.request(event, payload)));
  }

  enter(event, payload) {
    this.#search.abort();
    const entry = { client: this.#entries.client, number: ++this.#entries.number, event, payload: payload ?? null };
    return this.#takeSeat(async (isNewSeat) => {
      const { viewCount } = this.#session;
      await this.#connection.request("salas:enter", entry);
      // The view comes in the same commit as the callback, and so before the answer to this.
      if (!isNewSeat()) await this.#connection.heartbeat.check();
      if (isNewSeat()) return;
      // It was this client's own room, whose pinned events have now come twice.
      if (this.room && this.#session.viewCount > viewCount) return this.#session.refreshView();
      const [, message] = this.#session.takeEarlyEvents().at(-1) ?? [];
      const reason = typeof message === "string" ? message : `${event} led to no room`;
      throw new Refusal({ code: message ? "none_open" : "no_room", message: reason });
    });
  }

  quickMatch(game, { mode, party, partySize, signal, onBotOffer } = {}) {
    this.#search.abort();
    const search = (this.#search = new AbortController());
    const cancelled = signal ? AbortSignal.any([signal, search.signal]) : search.signal;
    return this.#takeSeat(() => this.#waitForMatch({ game, mode, party, partySize }, cancelled, onBotOffer), cancelled);
  }

  cancelQuickMatch() {
    this.#search.abort();
    this.#connection.emit("salas:cancel");
  }

  async rooms() {
    const rooms = [];
    let cursor;
    const request = this.#session.forPresentUser(() => this.#connection.request("salas:rooms", cursor && { cursor }));
    do {
      const page = await this.#session.persist(request);
      rooms.push(...page.items);
      cursor = page.next;
    } while (cursor);
    return rooms;
  }

  /** Repeat `attempt` on each new connection, unless that has been recovered into the seat which it asked for. */
  #takeSeat(attempt, cancelled) {
    let entered = null;
    const request = this.#session.forPresentUser(() => entered ?? attempt(() => entered));
    return this.#inOrder(async () => {
      await Promise.race([this.#session.whenReady(), rejectOn(cancelled)]);
      await this.#session.seat?.sends.whenSettled();
      const stopListening = this.onRoom((room) => (entered = room));
      try {
        await this.#session.persist(request, rejectOn(cancelled));
        return entered ?? this.room;
      } finally {
        stopListening();
      }
    });
  }

  async #waitForMatch(wanted, cancelled, onBotOffer) {
    if (cancelled.aborted) throw new Interrupted("cancelled");
    const [outcome, waiting] = [deferred(), new AbortController()];
    const options = { signal: waiting.signal };
    let [isQueued, refusal] = [false, null];
    this.onRoom(outcome.resolve, options);
    this.onRefusal((latest) => (refusal = latest), options);
    this.onStatus(() => this.#connection.isConnected || outcome.reject(new Dropped()), options);
    this.onAny((event, payload) => {
      if (event === "salas:queued") [isQueued, refusal] = [true, null];
      if (event === "salas:bot-offer") onBotOffer?.(payload.levels);
      if (event === "salas:cancelled" && isQueued) outcome.reject(refusal ?? new Interrupted("cancelled"));
    }, options);
    // If a table was made just before this arrives, the player is seated all the same.
    cancelled.addEventListener("abort", () => this.#connection.emit("salas:cancel"), options);
    try {
      await this.#connection.request("salas:quick-match", wanted);
      await outcome.promise;
    } finally {
      waiting.abort();
    }
  }

  async #leave(seat) {
    if (seat !== this.#session.seat) return;
    seat.isLeaving = true;
    this.#session.forgetSeat();
    await this.#inOrder(async () => {
      await seat.sends.whenSettled();
      const leave = () => seat === this.#session.seat && this.#connection.request("salas:leave");
      await this.#session.persist(leave).catch((error) => {
        if (!this.#connection.isStopped) throw error;
      });
    });
  }
}

/** Never settles without a signal. */
function rejectOn(signal) {
  const { promise, reject } = deferred();
  const interrupt = () => reject(new Interrupted("cancelled"));
  if (signal?.aborted) interrupt();
  signal?.addEventListener("abort", interrupt);
  return promise;
}
