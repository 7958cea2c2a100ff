// Asks a quiet gateway the time. That shows whether the connection is alive, and gives the server's clock.

import { ignore } from "./async.js";
import { Clock } from "./clock.js";

const QUIET_SHARE = 0.4;

export class Heartbeat {
  #silence;
  #hooks;
  #timer;
  #clock = new Clock();

  /** Of the hooks, `ask` resolves with the time; the others are `onAnswer` and `onSilence`. */
  constructor(silence, hooks) {
    this.#silence = silence;
    this.#hooks = hooks;
  }

  now() {
    this.#refreshClock();
    return this.#clock.now();
  }

  /** The gateway has been heard. A timer that fires late, in a page that slept, only leads to a question. */
  reset() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.check().catch(ignore), this.#silence * QUIET_SHARE);
    this.#refreshClock();
  }

  /** Ask now. Resolves once all that the gateway had sent before its answer has arrived. */
  async check() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(this.#hooks.onSilence, this.#silence * (1 - QUIET_SHARE));
    await this.#clock.measure(this.#hooks.ask);
    this.#hooks.onAnswer();
  }

  /** The connection has ended. */
  stop() {
    clearTimeout(this.#timer);
    this.#clock.cutOff();
  }

  /** A busy connection is never quiet for long enough to be checked. */
  #refreshClock() {
    if (this.#clock.isStale) this.#clock.measure(this.#hooks.ask).catch(ignore);
  }
}
