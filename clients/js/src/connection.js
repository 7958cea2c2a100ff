// Keeps a connection to some gateway. It knows nothing of rooms.
//
// Each attempt has a socket of its own. The stock client's reconnection would send what it had buffered to
// whatever room the next connection is in, and would take 45 s to give up on a silent one.

import { Listeners, deferred } from "./async.js";
import { Dropped, Interrupted, Refusal, throwIfRefused } from "./errors.js";
import { Heartbeat } from "./heartbeat.js";
import { ownerOf } from "./identity.js";
import { io } from "./platform.js";

const WAITING_MS = 3000;
const SHORTEST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 2000;
/** A gateway may take 15 s to recover a seat, and meanwhile says nothing. */
const HANDSHAKE_MS = 20_000;
const CONNECT_PACKET = 0;
/** How long a request on an abandoned connection is thought able to take effect. */
const ABANDONED_MS = 60_000;
const TAKE_NO_SEAT = ["salas:time", "salas:send", "salas:view", "salas:rooms", "salas:balances", "salas:decline"];

export class Connection {
  status = "connecting";
  refusal = null;
  /** Whose credentials the client has, as `ownerOf` labels them. Null until that is known. */
  owner = null;
  /** `{pid, offset}`, with which the next connection is sent what this one has missed. */
  recovery = {};
  statusListeners = new Listeners();
  heartbeat;

  #options;
  #hooks;
  /** The present attempt: `{socket, timers, requests, owner, isRecovering}`. */
  #attempt = null;
  #failures = 0;
  #needsNewToken = false;
  /** When each attempt was given up that may yet take the seat, as it does once a frozen gateway reads it. */
  #abandoned = [];

  /**
   * Before an attempt, the hooks `auth({refresh})` and `recoveryFor(owner)` say what it presents. `onOwner(owner)` is
   * called once the server has accepted or refused that for good. The others are `onConnect({recovered})`,
   * `onEvent(name, payload)` and `onDisconnect()`.
   */
  constructor(options, hooks) {
    this.#options = options;
    this.#hooks = hooks;
    this.heartbeat = new Heartbeat(options.silence, {
      ask: () => this.#ask("salas:time"),
      onAnswer: () => this.#checkRequests(),
      onSilence: () => this.#retry("stalled"),
    });
  }

  get isConnected() {
    return Boolean(this.#attempt?.socket?.connected);
  }

  get isStopped() {
    return this.#attempt === null;
  }

  /** Why a request cannot wait for this connection, once it is stopped. */
  get error() {
    return this.refusal ?? new Interrupted(this.status);
  }

  /** Whether a connection that has taken the seat may be one of this client's own. */
  get hasAbandoned() {
    // By the date, since `performance.now()` may leave out the time that the device has slept.
    this.#abandoned = this.#abandoned.filter((time) => Math.abs(Date.now() - time) < ABANDONED_MS);
    return this.#abandoned.length > 0;
  }

  /** Put a displacement down to one abandoned attempt, and connect again. */
  retryAfterAbandoned() {
    this.#abandoned.shift();
    this.#retry("reconnecting");
  }

  changeOwner(owner) {
    this.owner = owner;
    this.recovery = {};
    this.#abandoned = [];
  }

  start() {
    this.refusal = null;
    this.#failures = 0;
    this.#needsNewToken = false;
    this.#replaceAttempt(0, "connecting");
  }

  stop(status, refusal = null) {
    this.refusal = refusal;
    this.#replaceAttempt(null, status);
  }

  emit(event, payload) {
    if (this.isConnected) this.#attempt.socket.emit(event, payload ?? null);
  }

  /** Resolves with the callback's value. Rejects with a `Refusal`, or with `Dropped`. */
  async request(event, payload) {
    return throwIfRefused(await this.#ask(event, payload));
  }

  /** Stop waiting for the callbacks of these events. */
  giveUp(events) {
    for (const request of this.#attempt?.requests ?? []) {
      if (events.includes(request.event)) this.#settle(request, null);
    }
  }

  #ask(event, payload) {
    if (!this.isConnected) return Promise.reject(new Dropped());
    const { socket, requests } = this.#attempt;
    const request = { ...deferred(), event, sentAt: performance.now() };
    socket.emit(event, payload ?? null, (answer) => this.#settle(request, answer));
    requests.add(request);
    return request.promise;
  }

  #settle(request, answer) {
    if (!this.#attempt?.requests.delete(request)) return;
    this.heartbeat.reset();
    if (this.status === "waiting") this.#checkRequests();
    request.resolve(answer);
  }

  /** Only after an answer, since a request that waits on a dead connection says nothing of the servers. */
  #checkRequests() {
    if (!this.isConnected) return;
    const [oldest] = this.#attempt.requests;
    this.#setStatus(oldest && performance.now() - oldest.sentAt > WAITING_MS ? "waiting" : "online");
  }

  #retry(status) {
    const longest = Math.min(SHORTEST_PAUSE_MS * 2 ** this.#failures++, LONGEST_PAUSE_MS);
    // The clients of a gateway that has died must not all come back in the same instant.
    this.#replaceAttempt(longest * (0.5 + Math.random() / 2), status);
  }

  /** End the present attempt, and begin another after `pause`, unless that is null. */
  #replaceAttempt(pause, status) {
    const old = this.#attempt;
    const attempt = (this.#attempt = pause === null ? null : { socket: null, timers: [], requests: new Set() });
    attempt?.timers.push(setTimeout(() => this.#open(attempt), pause));
    this.heartbeat.stop();
    if (old) {
      const mayTakeSeat = old.isRecovering || [...old.requests].some(({ event }) => !TAKE_NO_SEAT.includes(event));
      if (mayTakeSeat && pause !== null && old.owner === this.owner) this.#abandoned.push(Date.now());
      old.timers.forEach(clearTimeout);
      old.socket?.off().offAny();
      // Only the transport: after Socket.IO's own goodbye, the server would free the seat.
      old.socket?.io.engine.close();
      for (const request of old.requests) request.reject(new Dropped());
      old.requests.clear();
    }
    const changed = status !== this.status;
    this.status = status;
    this.#hooks.onDisconnect();
    if (changed && this.#attempt === attempt) this.statusListeners.call(status);
  }

  async #open(attempt) {
    const fail = () => this.#attempt === attempt && this.#retry(this.status === "stalled" ? "stalled" : "reconnecting");
    attempt.timers.push(setTimeout(fail, HANDSHAKE_MS));
    const auth = await this.#hooks.auth({ refresh: this.#needsNewToken }).catch(fail);
    if (this.#attempt !== attempt) return;

    attempt.owner = ownerOf(auth);
    const { url, namespace, silence } = this.#options;
    const socket = (attempt.socket = io(url.origin + namespace, {
      path: `${url.pathname.replace(/\/$/, "")}/socket.io/`,
      transports: ["websocket", "polling"],
      tryAllTransports: true,
      timeout: silence,
      ...this.#options.io,
      forceNew: true,
      reconnection: false,
      autoConnect: false,
      auth: { ...auth, ...this.#hooks.recoveryFor(attempt.owner) },
    }));

    let pid;
    socket.io.on("packet", ({ type, data }) => type === CONNECT_PACKET && (pid = data?.pid));
    socket.io.on("open", () => {
      if (this.#attempt !== attempt) return;
      attempt.isRecovering = Boolean(socket.auth.pid);
      attempt.timers.push(setTimeout(() => this.#setStatus("waiting"), WAITING_MS));
    });
    socket.on("connect", () => this.#onConnect(pid));
    socket.on("disconnect", fail);
    // A socket stays active unless it is the server that has said no.
    socket.on("connect_error", (error) => (socket.active ? fail() : this.#onRefused(error.message)));
    socket.onAny((event, ...values) => {
      if (pid) this.recovery = { pid, offset: values.pop() };
      this.heartbeat.reset();
      this.#hooks.onEvent(event, values[0]);
    });
    socket.connect();
  }

  #onConnect(pid) {
    const presented = this.#attempt.socket.auth;
    if (!this.#settleOwner()) return;
    const recovered = Boolean(pid) && pid === presented.pid;
    this.recovery = recovered ? { pid, offset: presented.offset } : pid ? { pid } : {};
    this.#attempt.timers.forEach(clearTimeout);
    this.#attempt.isRecovering = false;
    this.#failures = 0;
    this.#needsNewToken = false;
    this.#hooks.onConnect({ recovered });
    this.#setStatus("online");
  }

  #onRefused(message) {
    this.#attempt.isRecovering = false;
    const isAboutToken = message.startsWith("auth.token");
    if (isAboutToken && !this.#needsNewToken) {
      this.#needsNewToken = true;
      this.#replaceAttempt(0, this.status);
    } else if (this.#settleOwner()) {
      this.stop("refused", new Refusal({ code: isAboutToken ? "token" : "refused", message }));
    }
  }

  /** Returns whether the attempt goes on, since a listener that hears of a seat's end may replace it. */
  #settleOwner() {
    const attempt = this.#attempt;
    this.#hooks.onOwner(attempt.owner);
    return this.#attempt === attempt;
  }

  #setStatus(status) {
    if (status === this.status) return;
    this.status = status;
    this.statusListeners.call(status);
  }
}
