// The strip that says when the page is not connected.

import { socket } from "../connection.js";
import { button, fill, h } from "../dom.js";
import { inOwnLanguage } from "../refusals.js";
import { t } from "../texts.js";
import { icon } from "./icons.js";
import { waitingDots } from "./parts.js";

const banner = document.querySelector("#banner");

function showRetrying(text) {
  if (banner.textContent !== text) fill(banner, h("p", waitingDots(), text));
}

function showStopped(text, action) {
  fill(
    banner,
    h(
      "p",
      icon("offline"),
      text,
      button(".small", () => socket.connect(), action),
    ),
  );
}

export function watchConnection() {
  let retrying = t.connecting;
  socket.on("connect", () => {
    retrying = t.reconnecting;
    fill(banner);
  });
  socket.on("connect_error", ({ message }) => {
    if (socket.active) showRetrying(retrying);
    else showStopped(t.turnedAway(inOwnLanguage(message)), t.retry);
  });
  socket.on("disconnect", (reason) => {
    if (socket.active) showRetrying(retrying);
    else if (reason === "io server disconnect") showStopped(t.disconnected, t.retry);
  });
  socket.on("salas:displaced", () => {
    // Left to reconnect by themselves, two tabs would take the seat from each other for ever.
    socket.disconnect();
    showStopped(t.displaced, t.playHere);
  });
}
