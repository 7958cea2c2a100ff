// A seat in a room. The application has the `Room`, and the client feeds it through the `Seat`.

import { Listeners } from "./async.js";
import { Sends } from "./sends.js";

export class Seat {
  ended = null;
  isLeaving = false;
  listeners = { event: new Listeners(), view: new Listeners(), reset: new Listeners(), end: new Listeners() };
  /** Deliveries that wait until the application has had the chance to listen. Null afterwards. */
  #held = [];
  #link;
  #owesReset = false;

  /** `link` has what `Sends` needs, `refresh(seat)` and `leave(seat)`. */
  constructor(view, link) {
    this.#link = link;
    this.view = view;
    this.sends = new Sends(view, link);
    this.room = new Room(this, link);
    setTimeout(() => this.#release());
  }

  /** What it takes to come back here. */
  get address() {
    return { game: this.view.game, code: this.view.code, isWatching: this.view.you === null };
  }

  isShownBy({ game, code, you }) {
    return game === this.view.game && code === this.view.code && you === this.view.you;
  }

  receive(event, payload) {
    this.#deliver(() => {
      if (event === "salas:answer") this.sends.onAnswer(payload);
      else if (event === "salas:view") this.listeners.view.call((this.view = payload));
      else this.listeners.event.call(event, payload);
    });
  }

  /** The pinned events that follow may lack this client's unanswered emits. So it is reset again after those. */
  async reset() {
    this.#deliver(() => this.listeners.reset.call());
    if (this.#owesReset || !this.sends.hasEmits) return;
    this.#owesReset = true;
    await this.sends.whenSettled();
    this.#owesReset = false;
    this.#link.refresh(this);
  }

  end(reason) {
    this.#deliver(() => {
      this.ended = reason;
      this.sends.end(reason);
      this.listeners.end.call(reason);
    });
  }

  #deliver(delivery) {
    if (this.#held) this.#held.push(delivery);
    else delivery();
  }

  #release() {
    for (const delivery of this.#held) delivery();
    this.#held = null;
  }
}

class Room {
  #seat;
  #link;

  constructor(seat, link) {
    this.#seat = seat;
    this.#link = link;
    this.game = seat.view.game;
    this.code = seat.view.code;
  }

  get view() {
    return this.#seat.view;
  }

  get ended() {
    return this.#seat.ended;
  }

  send(event, payload, options) {
    return this.#seat.sends.send(event, payload, options);
  }

  emit(event, payload, options) {
    this.#seat.sends.emit(event, payload, options);
  }

  leave() {
    return this.#link.leave(this.#seat);
  }

  on(event, listener, options) {
    return this.onAny((name, payload) => name === event && listener(payload), options);
  }

  onAny(listener, options) {
    return this.#seat.listeners.event.add(listener, options);
  }

  onView(listener, options) {
    if (!options?.signal?.aborted) listener(this.view);
    return this.#seat.listeners.view.add(listener, options);
  }

  onReset(listener, options) {
    return this.#seat.listeners.reset.add(listener, options);
  }

  onEnd(listener, options) {
    return this.#seat.listeners.end.add(listener, options);
  }
}
