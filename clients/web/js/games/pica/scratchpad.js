// The player's own notes on each digit. They never leave the tab.

import { button, h } from "../../dom.js";
import { forRoom } from "../../storage.js";
import { DIGITS } from "./keypad.js";
import { t } from "./texts.js";

const NEXT = { open: "out", out: "in", in: "open" };

export function scratchPad(changed) {
  const stored = forRoom("marks");
  const marks = () => stored.get() ?? {};
  const markOf = (digit) => marks()[digit] ?? "open";
  const buttons = DIGITS.map((digit) => button(".note", () => cycle(digit), digit));

  function set(next) {
    stored.set(next);
    for (const note of buttons) {
      note.dataset.mark = markOf(note.textContent);
      note.ariaLabel = `${note.textContent}: ${t.marks[note.dataset.mark]}`;
    }
  }

  function cycle(digit) {
    set({ ...marks(), [digit]: NEXT[markOf(digit)] });
    changed();
  }

  set(marks());
  const element = h(
    "div.scratch",
    { role: "group", "aria-label": t.scratchPad },
    h("p", h("span.caption", t.scratchPad), " ", h("small.muted", t.scratchHint)),
    h("div.notes", buttons),
  );
  return { element, marks, clear: () => set({}) };
}
