// Ways to get the player's attention.

import { button, fill, h } from "../dom.js";
import { t } from "../texts.js";

const TOAST_MILLISECONDS = 5000;

export function toast(text) {
  const element = h("p.toast", text);
  document.querySelector("#toasts").replaceChildren(element);
  setTimeout(() => element.remove(), TOAST_MILLISECONDS);
}

/** A message that stays until it is closed, or the player goes elsewhere. */
export function notify(text, ...details) {
  fill(document.querySelector("#toasts"));
  const card = h("div.card", h("strong", text), button(".small", clearNotice, t.close), details);
  fill(document.querySelector("#notice"), card);
}

export const clearNotice = () => void fill(document.querySelector("#notice"));

/** Say something to screen readers that others can see for themselves. */
export function announce(text) {
  const line = document.querySelector("#announcer").appendChild(h("p", text));
  setTimeout(() => line.remove(), TOAST_MILLISECONDS);
}

/** Open a modal dialog. It removes itself once closed, by Escape too, or when `signal` aborts. */
export function openDialog({ title, signal }, ...children) {
  const dialog = h("dialog.card", { "aria-label": title }, h("h2", title), children);
  dialog.addEventListener("close", () => dialog.remove());
  signal?.addEventListener("abort", () => dialog.close());
  document.body.appendChild(dialog).showModal();
  return dialog;
}

export function inform(heading, ...children) {
  const dialog = openDialog(
    heading,
    children,
    button("", () => dialog.close(), t.close),
  );
}

/** What they asked about is over, so each counts as declined. */
export function dropQuestions() {
  for (const dialog of document.querySelectorAll("dialog.question")) dialog.close();
}

/** Ask before something that cannot be undone. Resolves to whether the player agreed. */
export function confirm({ title, text, action, signal }) {
  const dialog = openDialog(
    { title, signal },
    h("p.muted", text),
    h(
      "div.row",
      button("", () => dialog.close(), t.stay),
      button(".danger", () => dialog.close("yes"), action),
    ),
  );
  dialog.classList.add("question");
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes")),
  );
}
