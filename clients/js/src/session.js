// Which seat the client has, and how it gets that back on each new connection.
//
// A connection that is recovered is sent what the last one missed. One that is not asks for its user's seat, and gets
// a fresh view. Requests wait until either has happened, so none goes to a connection that has yet to find its room.
//
// All of this has one owner. No connection presents another owner's pid, and when the owner changes, all of it ends.

import { Listeners, deferred, ignore, sleep } from "./async.js";
import { LatestView } from "./changes.js";
import { Connection } from "./connection.js";
import { Dropped, Interrupted, Refusal, isTemporary } from "./errors.js";
import { Seat } from "./room.js";

const RETRY_MS = 1000;
/** A seat that is refused for one of these is still there. */
const BUSY = ["overloaded", "room_bytes"];
/** A room answers these, and so their callbacks end with the seat, or with a part of its log. */
const IN_ROOM = ["salas:send", "salas:view"];
/** The gateway's own events, which are about no room. */
const OUTSIDE = ["salas:hello", "salas:rooms", "salas:balances", "salas:queued", "salas:bot-offer", "salas:cancelled"];
const ONLY_OFFSETS = ["salas:entering", "salas:position"];

export class Session {
  seat = null;
  user = null;
  viewCount = 0;
  connection;
  listeners = { room: new Listeners(), event: new Listeners(), refusal: new Listeners() };

  #storage;
  #link;
  #latestView = new LatestView();
  #ready = deferred();
  #isReady = false;
  #invitations = new Set();
  #wasDisplacedByOwn = false;
  /** Where to take a seat back when there is no `Seat` yet: after a reload, or after a stop. */
  #returningTo = null;
  /** A room's first events, which come before its first view. */
  #early = [];
  /** How many whole views have been asked for, and have yet to come. */
  #refreshes = 0;
  /** The part of the offsets that names the seat's room. */
  #place;
  /** `{seat, lastRoom}`, as an earlier page stored them. The next connection takes up those that are its owner's. */
  #restoring = null;
  /** The sends that an earlier page left unanswered, until the seat is back. */
  #unanswered = [];
  /** For whom the application's calls are now made. The owner is null while a token function has yet to tell. */
  #caller = { owner: null };

  /** `hooks` are `auth({refresh})` and `leave(seat)`. */
  constructor(options, storage, hooks) {
    this.#storage = storage;
    this.connection = new Connection(options, {
      auth: hooks.auth,
      recoveryFor: (owner) => this.#recoveryFor(owner),
      onOwner: (owner) => this.setOwner(owner),
      onConnect: ({ recovered }) => this.#attach(recovered).catch(ignore),
      onEvent: (event, payload) => this.#onEvent(event, payload),
      onDisconnect: () => this.#onDisconnect(),
    });
    this.#link = {
      whenReady: () => this.whenReady(),
      request: (event, payload) => this.connection.request(event, payload),
      save: () => this.seat && !this.seat.isLeaving && this.#saveSeat(),
      report: (refusal) => this.listeners.refusal.call(refusal),
      refresh: (seat) => this.persist(() => seat === this.seat && this.refreshView()).catch(ignore),
      leave: hooks.leave,
    };
  }

  get lastRoom() {
    return this.#ifOwn(this.#storage.lastRoom.get())?.address ?? null;
  }

  /** With null, calls from now on are for whoever the next connection turns out to be. */
  setOwner(owner) {
    if (this.#caller.owner === null) this.#caller.owner = owner;
    else this.#caller = { owner };
    if (owner === null || owner === this.connection.owner) return;

    for (const stored of [this.#storage.seat, this.#storage.lastRoom]) {
      if (this.#ifOwn(stored.get())) stored.set(null);
    }
    this.connection.changeOwner(owner);
    const { seat } = this;
    this.seat = this.user = this.#returningTo = null;
    this.#wasDisplacedByOwn = false;
    this.#early = [];
    this.#unanswered = [];
    this.#invitations.clear();
    seat?.end("user_changed");
  }

  /** Wrap a request that may be made later, so that it is made for the present user or not at all. */
  forPresentUser(request) {
    const caller = this.#caller;
    return () => {
      if (caller.owner !== this.connection.owner) throw new Interrupted("user_changed");
      return request();
    };
  }

  /** Rejects if the connection is stopped. */
  whenReady() {
    return this.connection.isStopped ? Promise.reject(this.connection.error) : this.#ready.promise;
  }

  /** Make a request, and again whenever its connection drops. `interruptions` can end a wait for the connection. */
  async persist(request, ...interruptions) {
    for (;;) {
      await Promise.race([this.whenReady(), ...interruptions]);
      try {
        return await request();
      } catch (error) {
        if (isTemporary(error)) await sleep(RETRY_MS);
        else if (!(error instanceof Dropped)) throw error;
      }
    }
  }

  /** Connect anew, and take up what an earlier page has saved of its seat. */
  restore(stored) {
    this.#restoring = stored;
    this.connection.start();
  }

  /** The application is to start afresh from a view. It is reset when that comes, since events may come first. */
  async refreshView() {
    this.#refreshes++;
    try {
      await this.connection.request("salas:view");
    } finally {
      this.#refreshes--;
    }
  }

  /** Hand over the events that led to no room. */
  takeEarlyEvents() {
    return this.#early.splice(0);
  }

  /** From now on, no page comes back to this seat. */
  forgetSeat() {
    const [last, { game, code }] = [this.lastRoom, this.seat?.address ?? this.#returningTo ?? {}];
    if (last?.game === game && last?.code === code) this.#storage.lastRoom.set(null);
    this.#storage.seat.set(null);
  }

  #ifOwn(stored, owner = this.connection.owner) {
    return stored?.owner === owner ? stored : null;
  }

  #recoveryFor(owner) {
    if (this.#restoring) return this.#ifOwn(this.#restoring.seat, owner)?.recovery ?? {};
    return owner === this.connection.owner ? this.connection.recovery : {};
  }

  #takeUpStored() {
    const [seat, last] = [this.#ifOwn(this.#restoring?.seat), this.#ifOwn(this.#restoring?.lastRoom)];
    this.#restoring = null;
    this.user ??= seat?.user ?? null;
    if (seat) this.#unanswered = seat.sends ?? [];
    if (seat || last) this.#returningTo = seat?.address ?? last?.address ?? {};
  }

  async #attach(recovered) {
    const ready = this.#ready;
    this.#takeUpStored();
    // Its answer follows what a recovery replays.
    await this.connection.heartbeat.check();
    const address = this.seat?.address ?? this.#returningTo;
    if (recovered && this.#returningTo) await this.refreshView().catch(ignore);
    else if (!recovered && address?.code) await this.#takeBack(address);
    if (ready !== this.#ready) return;
    if (!this.seat) this.forgetSeat();
    this.#returningTo = null;
    this.#unanswered = [];
    this.#wasDisplacedByOwn = false;
    this.#isReady = true;
    ready.resolve();
  }

  async #takeBack({ game, code, isWatching }) {
    // Had this client still held the seat, it would have been recovered. So whoever is connected to it is someone
    // else, unless it is a connection that this client has abandoned.
    const mayBeOwn = this.#wasDisplacedByOwn || this.connection.hasAbandoned;
    const ifAway = Boolean(this.seat && this.connection.recovery.pid) && !mayBeOwn;
    this.seat?.reset();
    const ready = this.#ready;
    while (ready === this.#ready) {
      try {
        return await this.connection.request(isWatching ? "salas:watch" : "salas:resume", { game, code, ifAway });
      } catch (error) {
        if (error instanceof Dropped) return;
        if (error.code === "seat_taken") return this.connection.stop("displaced");
        if (error.code === "no_room") return this.#endSeat("no_room");
        if (!isTemporary(error) && !BUSY.includes(error.code)) return this.#endSeat("seat_lost");
        await sleep(RETRY_MS);
      }
    }
  }

  #onDisconnect() {
    const { connection, seat } = this;
    if (connection.isStopped) this.#ready.reject(connection.error);
    const [waiting, wasSettled] = [this.#ready, this.#isReady || connection.isStopped];
    this.#ready = deferred();
    this.#isReady = false;
    if (!wasSettled) waiting.resolve(this.#ready.promise);
    if (connection.isStopped && seat) {
      this.#returningTo = seat.isLeaving ? null : seat.address;
      // Its sends end here, and no later page is to make them.
      if (!seat.isLeaving) this.#saveSeat([]);
      this.seat = null;
      seat.end(connection.status);
    }
  }

  #onEvent(event, payload) {
    const place = this.connection.recovery.offset?.split(/[.!~]/)[0];
    if (this.seat && place && place !== "-" && place !== this.#place) this.#endSeat("left");
    this.#place = place === "-" ? this.#place : place;

    if (event === "salas:displaced") return this.#onDisplaced();
    if (event === "salas:left" || event === "salas:rollback") this.connection.giveUp(IN_ROOM);
    if (event === "salas:hello") this.user = payload.user;
    if (event === "salas:view" && this.#refreshes) this.seat?.reset();
    if (event === "salas:view") this.#onView(this.#latestView.set(payload));
    else if (event === "salas:changes") this.#onView(this.#latestView.change(payload));
    else if (event === "salas:left") this.#onLeft(payload.reason);
    else if (event === "salas:rollback") this.seat?.reset();
    else if (event === "salas:error") this.listeners.refusal.call(new Refusal(payload));
    else if (event === "salas:notice") this.listeners.event.call(payload.event, payload.payload);
    else if (event === "salas:invited") this.#onInvited(payload);
    else if (OUTSIDE.includes(event)) this.listeners.event.call(event, payload);
    else if (!ONLY_OFFSETS.includes(event)) this.#toRoom(event, payload);

    if (this.seat ? !this.seat.isLeaving : event === "salas:entering") this.#saveSeat();
  }

  /** Each new connection is told of all that are open, and the application once. */
  #onInvited(invitation) {
    const room = `${invitation.game}:${invitation.code}`;
    if (this.#invitations.has(room)) return;
    this.#invitations.add(room);
    this.listeners.event.call("salas:invited", invitation);
  }

  /** After a ban the gateway hangs up, which is no fault of the connection. */
  #onLeft(code) {
    this.#endSeat(code);
    if (code === "banned") this.connection.stop("refused", new Refusal({ code, message: "You are banned from this server" }));
  }

  #onDisplaced() {
    this.#wasDisplacedByOwn = this.connection.hasAbandoned;
    if (this.#wasDisplacedByOwn) this.connection.retryAfterAbandoned();
    else this.connection.stop("displaced");
  }

  #toRoom(event, payload) {
    if (this.seat) this.seat.receive(event, payload);
    else this.#early.push([event, payload]);
  }

  #onView(view) {
    this.viewCount++;
    if (this.seat?.isShownBy(view)) return this.seat.receive("salas:view", view);
    const early = this.takeEarlyEvents();
    this.#endSeat(this.#isReady ? "left" : "seat_lost");
    const seat = (this.seat = new Seat(view, this.#link));
    seat.sends.takeOver(this.#unanswered.splice(0));
    for (const [event, payload] of early) seat.receive(event, payload);
    const { isWatching, ...address } = seat.address;
    if (!isWatching) this.#storage.lastRoom.set({ owner: this.connection.owner, address });
    this.listeners.room.call(seat.room);
  }

  #endSeat(reason) {
    const { seat } = this;
    this.#early = [];
    if (!seat) return;
    this.forgetSeat();
    this.seat = null;
    seat.end(reason);
  }

  #saveSeat(sends = this.seat?.sends.unanswered) {
    const { owner, recovery } = this.connection;
    this.#storage.seat.set({ owner, recovery, user: this.user, address: this.seat?.address, sends });
  }
}
