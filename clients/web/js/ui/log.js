// A running list, such as a chat. The server keeps no past lines, so the tab keeps them over a reload.

import { h } from "../dom.js";
import { forRoom } from "../storage.js";

const MAX_LINES = 100;

export function log(label, draw) {
  const stored = forRoom("log");
  const element = h("div.log", { role: "log", "aria-label": label, tabindex: 0 }, stored.get()?.map(draw));
  let following = true;
  const follow = () => following && element.scrollTo(0, element.scrollHeight);

  // Someone who has scrolled up to read is left there.
  element.addEventListener("scroll", () => {
    following = element.scrollHeight - element.scrollTop - element.clientHeight < 40;
  });
  new ResizeObserver(follow).observe(element);

  function add(line) {
    stored.set([...(stored.get() ?? []), line].slice(-MAX_LINES));
    element.append(draw(line));
    if (element.children.length > MAX_LINES) element.firstChild.remove();
    follow();
  }

  return { element, add };
}
