// The side column: the steps so far, the clock, and what only the server knows.

import { button, fill, h, region } from "/web/js/dom.js";
import { eventForm } from "./forms.js";
import { act } from "./notices.js";
import { ask } from "./server.js";
import { duration, inline, valueBox } from "./values.js";

const TICK_SECONDS = 0.5;

const card = (title, ...children) => h("section.card", { "aria-label": title }, children);
const titled = (title, ...children) => h("header", h("h2", title), children);

export function stepsCard() {
  let position = 0;
  const goTo = (to) => act("GoTo", { position: to });
  // The position moves at once, so that quick clicks each count.
  const back = button(".small", () => position > 0 && goTo(--position), "Back");
  const forward = button(".small", () => goTo(++position), "Forward");
  const list = region("ol.steps", (steps, at) => steps.map((step, index) => stepLine(step, index + 1, at, goTo)));

  function update(snapshot) {
    position = snapshot.position;
    back.disabled = position === 0;
    forward.disabled = position === snapshot.steps.length;
    if (!list.update(snapshot.steps, position)) return;
    const current = list.element.children[position - 1];
    list.element.scrollTop = current ? current.offsetTop - list.element.clientHeight / 2 : 0;
  }
  return { element: card("Steps", titled("Steps", back, forward), list.element), update };
}

function stepLine({ text, refusal, problem, skipped }, number, position, goTo) {
  const attributes = { type: "button", onclick: () => goTo(number), "aria-current": number === position && "step" };
  const note = problem ? "raised" : refusal !== null ? "refused" : skipped && "skipped";
  const badge = note && h(`span.badge.${note}`, { title: problem?.message ?? refusal }, note);
  return h(number > position ? "li.later" : "li", h("button", attributes, h("span.name", { title: text }, text), badge));
}

export function clockCard() {
  const wait = (seconds) => act("Wait", { seconds });
  const tick = () => ask("Wait", { seconds: TICK_SECONDS, extend: true });
  const running = h("input", { type: "checkbox" });
  const elapsed = h("span.badge", { title: "Time since the first step" });
  let next = null;
  const skip = button(".small.bright", () => wait(next), "Skip ahead");
  const timers = region("ul.timers", (list) =>
    list.length
      ? list.map(({ name, seconds }) => h("li", h("span.name", name), h("b", `in ${duration(seconds)}`)))
      : h("li.muted", "No timer is running"),
  );
  setInterval(() => running.checked && next !== null && tick(), TICK_SECONDS * 1000);

  function update(snapshot) {
    next = snapshot.nextDeadline;
    skip.disabled = next === null;
    elapsed.textContent = duration(snapshot.seconds);
    timers.update(snapshot.rooms.flatMap((room) => room.timers));
    // A wait would discard the later steps, or bury the exception.
    const { steps, position } = snapshot;
    if (position < steps.length || steps[position - 1]?.problem) running.checked = false;
  }
  const controls = h(
    "div.actions",
    [1, 10].map((seconds) => button(".small", () => wait(seconds), `+${seconds} s`)),
    h("label.check", running, "Let time run"),
  );
  return { element: card("Timers", titled("Timers", elapsed, skip), timers.element, controls), update };
}

export function stateCard() {
  const [list, rooms] = [h("div.stack"), new Map()];
  const tasks = region("div.stack", (waiting) => waiting.length > 0 && part("Tasks", waiting.map(taskLine)));
  const endings = region("div.stack", ({ results, notifications, closed, balances }) => [
    Object.keys(balances).length > 0 && part("Balances", amountLines(balances)),
    closed.length > 0 && part("Closed rooms", closed.map(({ code, reason }) => [h("b", code), " ", reason])),
    results.length > 0 && part("Results", results.map(({ reason, ranks }) => [h("b", reason), " ", inline(ranks)])),
    notifications.length > 0 &&
      part("Webhooks", notifications.map(({ event, to, payload }) => [h("b", event), " ", inline({ to, payload })])),
  ]);

  function update(snapshot, at) {
    const shown = snapshot.rooms.map((room) => {
      if (!rooms.has(room.code)) rooms.set(room.code, roomState(room.code));
      return rooms.get(room.code).update(room, snapshot.forms, at);
    });
    const isSame = shown.length && shown.every((each, index) => each === list.children[index]);
    if (!isSame || shown.length !== list.children.length) fill(list, shown.length ? shown : h("small.muted", "No room is open"));
    const { results, notifications, closed, balances } = snapshot;
    tasks.update(snapshot.tasks);
    endings.update({ results, notifications, closed, balances });
  }
  return { element: card("True state", titled("True state"), list, tasks.element, endings.element), update };
}

const amountLines = (byName) => Object.entries(byName).map(([name, amounts]) => [h("b", name), " ", inline(amounts)]);

function taskLine({ name, key, text, payload }) {
  const end = (fails, label) => button(".small", () => act("EndTask", { name, key, fails }), label);
  return [h("b", text), " ", payload !== null && inline(payload), h("div.actions", end(false, "Run"), end(true, "Let it fail"))];
}

const part = (title, lines) =>
  h("div.part", h("h3.caption", title), h("ol.events", { tabindex: 0 }, lines.map((line) => h("li", line))));

function roomState(code) {
  const [box, phase] = [valueBox(`The state of ${code}`), h("span.badge.good")];
  const send = (event, payload) => act("SendFromBackend", { code, event, payload });
  const backend = region("div.forms", (forms) => [
    forms.length > 0 && h("h3.caption", "From your backend"),
    forms.map((form) => eventForm(form, null, send)),
  ]);
  const funds = region("div.stack", (held) => Object.keys(held).length > 0 && part("Funds", amountLines(held)));
  const close = button(".small", () => act("CloseRoom", { code }), "Close room");
  const heading = h("div.actions", h("span.badge", code), phase, close);
  const element = h("div.part", heading, box.element, funds.element, backend.element);
  return {
    update(room, forms, at) {
      phase.textContent = room.phase;
      box.update(room.state, at);
      funds.update(room.funds);
      backend.update(forms.filter((form) => form.place === "backend"));
      return element;
    },
  };
}
