// A room's code, and its link to send to a friend.

import { button, fill, h } from "../dom.js";
import { inviteLink } from "../routes.js";
import { t } from "../texts.js";
import { icon } from "./icons.js";
import { announce } from "./notices.js";

export function invite({ game, code }) {
  const url = inviteLink(game, code);
  const link = h("input", {
    readonly: true,
    value: url,
    "aria-label": t.inviteLink,
    onfocus: () => link.select(),
  });
  const copyButton = button(".primary", copy, icon("link"), t.copy);

  function copy() {
    // Unlike navigator.clipboard, this also works over plain HTTP, as on a LAN.
    link.select();
    if (!document.execCommand("copy")) return;
    fill(copyButton, icon("check"), t.copied).focus();
    announce(t.copied);
  }

  // Closing the share sheet rejects, and is no fault.
  const share = () => navigator.share({ url }).catch(() => {});

  return h(
    "div.invite",
    h("p.caption", t.roomCode),
    h("p.code", code),
    link,
    h("div.row", copyButton, "share" in navigator && button("", share, icon("send"), t.share)),
  );
}
