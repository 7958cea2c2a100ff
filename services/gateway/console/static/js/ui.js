// The pieces that the pages share.

import { poll, post } from "./api.js";
import { button, fill, h, region } from "./dom.js";

const TOAST_MILLISECONDS = 5000;
export const UNKNOWN = "–";

export const card = (title, ...children) => h("section.card", { "aria-label": title }, h("h2", title), children);
export const badge = (kind, text) => h(kind ? `span.badge.${kind}` : "span.badge", text);
export const roomLink = (room) => h("a.wrap", { href: `#/room?${new URLSearchParams({ room })}` }, room);
/** Text that a player chose: it may be long, or run from right to left. */
export const typed = (text) => h("bdi.wrap", text);

export function table(headings, rows, empty) {
  if (!rows.length) return h("p.muted", empty);
  const head = h("tr", headings.map((text) => h("th.caption", text || h("span.unseen", "Action"))));
  const body = rows.map((cells) => h("tr", cells.map((cell) => h("td", [cell]))));
  for (const row of body) row.dataset.key = row.firstChild.textContent;
  return h("div.scroll", h("table", h("thead", head), h("tbody", body)));
}

export const number = (value) => (value === null ? UNKNOWN : Math.round(value).toLocaleString("en"));

export function duration(seconds) {
  const units = [[86_400, "d"], [3600, "h"], [60, "min"]];
  const [size, unit] = units.find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.round(seconds / size)} ${unit}`;
}

export function bytes(count) {
  const units = [[2 ** 30, "GiB"], [2 ** 20, "MiB"], [2 ** 10, "KiB"]];
  const [size, unit] = units.find(([size]) => count >= size) ?? [1, "B"];
  return `${Number((count / size).toFixed(1))} ${unit}`;
}

/** Like `region`, for data that changes all the time: a redraw loses neither a click nor a table's scrolling. */
export function live(selector, draw) {
  const { element, update } = region(selector, draw);
  const scrollers = () => [...element.querySelectorAll(".scroll")];
  return {
    element,
    update(...data) {
      // To replace a button while it is pressed would lose the click. The next answer redraws it.
      if (element.querySelector(":is(a, button):active")) return;
      const offsets = scrollers().map((each) => each.scrollLeft);
      if (!update(...data)) return;
      scrollers().forEach((each, n) => (each.scrollLeft = offsets[n] ?? 0));
    },
  };
}

/** Show what `load` returns, again and again. After a failure the last answer stays, under its cause. */
export function watch({ load, draw, signal, pause }) {
  const problem = h("div", { role: "alert" });
  const content = live("div.page", draw);
  function show(data) {
    fill(problem);
    content.update(data);
  }
  const fail = (error) => fill(problem, h("p.finding.down", error.message));
  poll({ load, show, fail, signal, pause });
  return [problem, content.element];
}

/** Resolves to whether the operator agreed. */
export function confirm({ title, text, label }) {
  const dialog = h(
    "dialog.card",
    { "aria-label": title },
    h("h2", title),
    h("p.muted", text),
    h("div.row", button("", () => dialog.close(), "Cancel"), button(".danger", () => dialog.close("yes"), label)),
  );
  document.body.appendChild(dialog).showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    }),
  );
}

/** Ask, act, and say how it went. Resolves to whether it was done. */
export async function act(name, body, { done, ...question }) {
  if (!(await confirm(question))) return false;
  const toast = h("p", "Working…");
  document.querySelector("#toasts").replaceChildren(toast);
  try {
    await post(name, body);
  } catch (error) {
    toast.remove();
    const close = button("", () => dialog.close(), "Close");
    const title = error.isUnknown ? "That may yet take effect" : "That failed";
    const dialog = h("dialog.card", { onclose: () => dialog.remove() }, h("h2", title), h("p", error.message), close);
    document.body.appendChild(dialog).showModal();
    return false;
  }
  fill(toast, done);
  setTimeout(() => toast.remove(), TOAST_MILLISECONDS);
  return true;
}
