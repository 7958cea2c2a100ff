// The server's time, counted on from its answers by `performance.now()`, which nobody can set.
//
// That counter stops on many devices while they sleep. A sleep and a change of the device's clock look alike, since
// both move `Date.now()` against the counter. So either one makes the client ask the server again.

const SAMPLES = 8;
const JUMP_MS = 100;
/** Clocks also drift apart, and the server's can be set too. */
const LONGEST_UNASKED_MS = 10_000;

const readClocks = () => ({ counter: performance.now(), date: Date.now() });
/** How much further the date has moved than the counter. */
const jumpSince = ({ counter, date }) => Date.now() - date - (performance.now() - counter);

export class Clock {
  /** Each says that the server is `offset` ahead of the counter, give or take `doubt`, as of `asked`. */
  #samples = [];
  #lastAsked = null;
  #isCutOff = false;

  now() {
    const [best] = this.#samples.toSorted((a, b) => a.doubt - b.doubt);
    if (!best) return Date.now();
    const slept = this.#isCutOff ? Math.max(0, jumpSince(this.#samples.at(-1).asked)) : 0;
    return Math.round(performance.now() + best.offset + slept);
  }

  get isStale() {
    const asked = this.#lastAsked;
    if (!asked || this.#isCutOff) return false;
    return performance.now() - asked.counter > LONGEST_UNASKED_MS || Math.abs(jumpSince(asked)) > JUMP_MS;
  }

  /** A sleep usually costs the connection. So until the server answers again, a jump ahead is taken for one. */
  cutOff() {
    this.#isCutOff = true;
  }

  /** `ask` resolves with the server's time. */
  async measure(ask) {
    const asked = (this.#lastAsked = readClocks());
    const time = await ask();
    this.#isCutOff = false;
    if (typeof time !== "number") return;
    const doubt = (performance.now() - asked.counter) / 2;
    const offset = time - asked.counter - doubt;
    // An earlier sample that this one contradicts is out of date, however exact it was.
    const agreeing = this.#samples.filter((old) => Math.abs(old.offset - offset) <= old.doubt + doubt);
    this.#samples = [...agreeing.slice(1 - SAMPLES), { offset, doubt, asked }];
  }
}
