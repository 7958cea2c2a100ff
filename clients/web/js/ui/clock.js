// The server's countdown. The page only shows it: when time is up is for the server to say.

import { client } from "../connection.js";
import { fill, h, repeat } from "../dom.js";
import { t } from "../texts.js";
import { announce } from "./notices.js";

const HURRY_SECONDS = 10;
/** A deadline that is this late is being put off. */
const OVERDUE_MILLISECONDS = 1500;

const minutes = (seconds) => `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;

function format(seconds) {
  if (seconds < 100) return `${seconds}`;
  if (seconds < 3600) return minutes(seconds);
  return `${Math.round(seconds / 3600)} h`;
}

/** A sentence with the time that is left in it. With null seconds it is hidden. */
export function countdown(sentence, signal) {
  const element = h("p.offer", { role: "timer" });
  let deadline = null;

  function tick() {
    element.hidden = deadline === null;
    if (deadline) element.textContent = sentence(minutes(Math.max(0, Math.ceil((deadline - client.now()) / 1000))));
  }

  repeat(tick, 250, signal);
  return {
    element,
    set(seconds) {
      deadline = seconds === null ? null : client.now() + seconds * 1000;
      tick();
    },
  };
}

function explainWait(isShown) {
  const strip = document.querySelector("#overdue");
  if (isShown !== strip.hasChildNodes()) fill(strip, isShown && h("p", t.clockWaits));
}

export function clock(signal) {
  const digits = h("span");
  const element = h("div.clock", { role: "timer", "aria-label": t.timeLeft }, digits);
  let running = null;
  let shown = null;

  function tick() {
    element.hidden = !running;
    explainWait(Boolean(running) && client.status === "online" && client.now() > running.deadline + OVERDUE_MILLISECONDS);
    if (!running) return;
    const left = Math.max(0, running.deadline - client.now()) / 1000;
    const seconds = Math.ceil(left);
    element.style.setProperty("--left", left / running.total);
    element.classList.toggle("hurry", left <= Math.min(HURRY_SECONDS, running.total / 2));
    if (seconds === shown) return;
    if (seconds === HURRY_SECONDS && running.mine) announce(t.secondsLeft(seconds));
    shown = seconds;
    digits.textContent = format(seconds);
  }

  repeat(tick, 100, signal);
  signal.addEventListener("abort", () => explainWait(false));
  return {
    element,
    /**
     * With `left` null, the clock is hidden. With no `total`, the ring is full at the longest time yet seen.
     * If the time is `mine`, screen readers get a warning.
     */
    set({ left, total = Math.max(left, running?.total ?? 1), mine }) {
      const deadline = left === 0 && running ? Math.min(running.deadline, client.now()) : client.now() + left * 1000;
      running = left === null ? null : { deadline, total, mine };
      tick();
    },
  };
}
