/** What `salas types GAME` writes. Without it, events, payloads and views are untyped. */
export interface GameTypes {
  /** What a player can send in a room: for each event, its payload and its answer. */
  events: { [event: string]: { payload: any; answer: any } };
  /** What its rules send, if the game declares that: for each event, its payload. */
  sent?: { [event: string]: any };
  /** What the game's `view` returns. */
  state: any;
}

export type SentBy<Game> = Game extends { sent: infer Sent } ? Sent : { [event: string]: any };

export interface Options {
  /** The gateways' address, with any sub-path. By default, wherever `/salas.js` was loaded from. */
  url?: string;
  /** The game's Socket.IO namespace. By default `/`. */
  namespace?: string;
  /** A nickname. */
  name?: string;
  /** The secret that identifies the player. By default one is made and kept in `storage.lasting`. */
  key?: string;
  /** A JWT. A function is called for every connection, and with `refresh` after the server has refused one. */
  token?: string | ((reason: { refresh: boolean }) => string | undefined | Promise<string | undefined>);
  /** Flags for the game's rules, such as `approval`. At most 4. */
  flags?: string[];
  /** By default `sessionStorage` and `localStorage`, or memory where they are missing or blocked. */
  storage?: { tab?: Store; lasting?: Store };
  /** How long a connection may be silent before it is replaced, in milliseconds. By default 5000. */
  silence?: number;
  /** More options for socket.io-client. */
  io?: object;
}

export type Store = Pick<Storage, "getItem" | "setItem" | "removeItem">;

/**
 * - `connecting`: not connected yet.
 * - `online`: all is well.
 * - `waiting`: the gateway answers, but a request has waited 3 s for the servers behind it.
 * - `stalled`: the connection went silent, and is being replaced.
 * - `reconnecting`: the connection closed or cannot be made, and the client keeps trying.
 * - `refused`: the server refused the identity. `client.refusal` says why.
 * - `displaced`: another tab or device has taken the seat.
 * - `closed`: `close()` was called.
 *
 * In the last three, the client stays disconnected until `reconnect()`.
 */
export type Status =
  | "connecting"
  | "online"
  | "waiting"
  | "stalled"
  | "reconnecting"
  | "refused"
  | "displaced"
  | "closed";

export interface Player {
  id: string;
  name: string;
  user: string | null;
  away: boolean;
  bot: string | null;
  team?: number;
  handedOver?: true;
}

export interface View<State = any> {
  game: string;
  code: string;
  phase: string;
  /** Your player's id, or null for a spectator. */
  you: string | null;
  players: Player[];
  spectators: number;
  rematch: string[];
  /** The last match, until the next one starts. `id` is its id in the HTTP API, if it is recorded. */
  result?: {
    id: string | null;
    reason: string;
    players: { id: string; name: string; bot: string | null; rank: number }[];
  };
  /** For a host who may remove spectators: the first 20 of them. */
  audience?: { id: string; name: string }[];
  /** Set while the room waits for all its reserved players to be present. Until then, `state` is null. */
  gathering?: true;
  state: State;
}

export interface Invitation {
  game: string;
  code: string;
  mode: string | null;
  /** The user who invites, and their nickname. */
  from: string;
  name: string;
}

/** The server said no, and nothing has changed. */
export class Refusal extends Error {
  code: string;
}

/**
 * The request's seat ended, or the request was cancelled, before it had an answer. A send that ends this way took
 * effect once or not at all.
 */
export class Interrupted extends Error {
  /** As `room.ended`, or `cancelled`. */
  code: string;
}

export interface Listening {
  /** Aborting it removes the listener. */
  signal?: AbortSignal;
}

export type Unsubscribe = () => void;

export interface SendOptions<State = any> {
  /** Fields of `view.state`, such as a turn's number. If one has changed by then, it is refused as `too_late`. */
  expect?: Partial<State>;
}

type Arguments<Payload, State> = undefined extends Payload
  ? [payload?: Payload, options?: SendOptions<State>]
  : [payload: Payload, options?: SendOptions<State>];

/** A seat in a room. The same object lasts through every reconnection, until `ended` is set. */
export interface Room<Game extends GameTypes = GameTypes> {
  readonly game: string;
  readonly code: string;
  /** The latest view. */
  readonly view: View<Game["state"]>;
  /**
   * Why the seat has ended: `left`, or another reason in `salas:left`; after a reconnection `seat_lost`, or `no_room`
   * if the whole room has gone; `user_changed`; or the client's status, if that is `refused`, `displaced` or `closed`.
   */
  readonly ended: string | null;

  /**
   * Send an event, which takes effect exactly once and in order, whichever process dies. Resolves with the rule's
   * `room.ack`, after the view shows it. Rejects with a `Refusal` or an `Interrupted`.
   */
  send<Event extends keyof Game["events"] & string>(
    event: Event,
    ...rest: Arguments<Game["events"][Event]["payload"], Game["state"]>
  ): Promise<Game["events"][Event]["answer"]>;
  send(event: `salas:${string}`, payload?: unknown, options?: SendOptions<Game["state"]>): Promise<unknown>;
  /**
   * As `send`, and in the same order, but what follows does not wait for it: for streams such as strokes. A refusal
   * goes to `client.onRefusal`.
   */
  emit<Event extends keyof Game["events"] & string>(
    event: Event,
    ...rest: Arguments<Game["events"][Event]["payload"], Game["state"]>
  ): void;
  /** Give the seat up. */
  leave(): Promise<void>;

  /** Hear one of the game's events. Those that led up to the first view come just after the room is handed over. */
  on<Event extends keyof SentBy<Game> & string>(
    event: Event,
    listener: (payload: SentBy<Game>[Event]) => void,
    options?: Listening,
  ): Unsubscribe;
  on(event: `salas:${string}`, listener: (payload: any) => void, options?: Listening): Unsubscribe;
  onAny(listener: (event: string, payload: any) => void, options?: Listening): Unsubscribe;
  /** Called now, and with each new view. */
  onView(listener: (view: View<Game["state"]>) => void, options?: Listening): Unsubscribe;
  /** Events have been missed or undone. Forget what they built: a view and the pinned events follow. */
  onReset(listener: () => void, options?: Listening): Unsubscribe;
  /** Called once, when the seat ends. */
  onEnd(listener: (reason: string) => void, options?: Listening): Unsubscribe;
}

export interface QuickMatchOptions {
  mode?: string;
  party?: string;
  partySize?: number;
  /** Aborting it leaves the queue. */
  signal?: AbortSignal;
  /** The wait has grown long, and the game has bots of these levels. */
  onBotOffer?: (levels: string[]) => void;
}

/**
 * One connection, in one room at a time. Every way into a room waits for the connection, resolves once there is a
 * view, and rejects with a `Refusal`. A second call interrupts a quick match, and otherwise waits for the first.
 */
export interface Client<Game extends GameTypes = GameTypes> {
  readonly status: Status;
  /** Why the status is `refused`. */
  readonly refusal: Refusal | null;
  /** The player's public id, once known. It stays null if the operator has switched identity off. */
  readonly user: string | null;
  readonly room: Room<Game> | null;
  /**
   * The room that this user was last seated in, in this browser, and has not left, which `restore()` tries. With a
   * token function, it is null until the server has first answered.
   */
  readonly lastRoom: { game: string; code: string } | null;

  /** The server's time, in milliseconds since 1970, as rules have it in `room.now`. */
  now(): number;

  /**
   * Take back the seat that this tab had before a reload, or else the one that this browser had last. Resolves with
   * null if there is none any more. With `{tabOnly: true}`, a seat of another tab is left alone.
   */
  restore(options?: { tabOnly?: boolean }): Promise<Room<Game> | null>;
  create(game: string): Promise<Room<Game>>;
  /** A user who already has a seat there gets it back. */
  join(game: string, code: string): Promise<Room<Game>>;
  watch(game: string, code: string): Promise<Room<Game>>;
  /** Take this user's seat, from any tab or device. */
  resume(game: string, code: string): Promise<Room<Game>>;
  quickMatch(game: string, options?: QuickMatchOptions): Promise<Room<Game>>;
  /** Leave the queue, also one in which the server has put this player again after a match was called off. */
  cancelQuickMatch(): void;
  playBot(game: string, level?: string): Promise<Room<Game>>;
  /** Open a room with a seat for another user. It gathers until they `resume` it, and ends if they do not. */
  invite(game: string, user: string, options?: { mode?: string }): Promise<Room<Game>>;
  decline(game: string, code: string): Promise<void>;
  /** This user's balances by asset, without what they have in rooms. */
  balances(): Promise<Record<string, number>>;
  /** Enter by one of a game's own entry events, such as `crearSala`. */
  enter(event: string, payload?: unknown): Promise<Room<Game>>;
  /** The rooms in which this user has a seat, latest first. */
  rooms(): Promise<{ game: string; code: string; phase: string }[]>;

  /** Called now, and with each new status. */
  onStatus(listener: (status: Status) => void, options?: Listening): Unsubscribe;
  /** Called with each new room, also one that the server chose, as when a quick match is made anew. */
  onRoom(listener: (room: Room<Game>) => void, options?: Listening): Unsubscribe;
  /** Hear an event that the backend sends to this user. */
  on(event: string, listener: (payload: any) => void, options?: Listening): Unsubscribe;
  /** Called once for each invitation, also one that was made before this connection. */
  onInvitation(listener: (invitation: Invitation) => void, options?: Listening): Unsubscribe;
  /** Events that are about no room: the backend's, and Salas's own such as `salas:hello` and `salas:queued`. */
  onAny(listener: (event: string, payload: any) => void, options?: Listening): Unsubscribe;
  /** Refusals that no promise waits for: of an `emit`, of a send from before a reload, or just before the server ends a seat. */
  onRefusal(listener: (refusal: Refusal) => void, options?: Listening): Unsubscribe;

  /**
   * Connect anew, with another name, key or token if given. The same user keeps their seat. One that ended with the
   * connection, as `displaced` does, is taken back, and comes to `onRoom`. Another key or subject is another user:
   * the room and all unanswered calls end with `user_changed`, and what was stored of them is removed.
   */
  reconnect(changes?: Pick<Options, "name" | "key" | "token">): void;
  /** Disconnect. The seat waits for its away time, as after a drop. */
  close(): void;
}

export function connect<Game extends GameTypes = GameTypes>(options?: Options): Client<Game>;
