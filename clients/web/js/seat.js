// Getting into a room and out of it.

import { forgetSeat, hasSeat, onEvent, send, socket, wasResumed } from "./connection.js";
import { inOwnLanguage } from "./refusals.js";
import { forgetRoom } from "./storage.js";
import { t } from "./texts.js";
import { toast } from "./ui/notices.js";

/** "outside", "entering", "resuming" (after a reload), "seated" or "leaving". */
let status = hasSeat() ? "resuming" : "outside";
/** An entry that was asked for while offline. The socket holds it until it connects. */
let entryIsWaiting = false;

export const isResuming = () => status === "resuming";

/** Send an event that asks for a seat. Its view or its refusal follows; a double click counts once. */
export function enter(event, ...values) {
  if (status === "entering") return;
  if (status !== "leaving") status = "entering";
  entryIsWaiting = !socket.connected;
  send(event, ...values);
}

export function leave() {
  status = "leaving";
  send("salas:leave");
  forget();
}

function forget() {
  forgetSeat();
  forgetRoom();
}

export function refused(message) {
  toast(inOwnLanguage(message));
  if (status !== "entering" && status !== "outside") return;
  status = "outside";
  forget();
}

/** Report to `room`: `view(view)`, `event(name, payload)`, `resumed()`, and `ended({lost})`. */
export function follow(room) {
  function end(lost) {
    const wasInside = status === "seated" || status === "resuming";
    status = "outside";
    forget();
    if (wasInside && lost) toast(t.seatLost);
    if (wasInside) room.ended({ lost });
  }

  socket.on("connect", () => {
    if (wasResumed()) {
      if (status === "leaving") return send("salas:leave");
      room.resumed();
      send("salas:view");
    } else if (!(entryIsWaiting && status === "entering")) {
      end(true);
    }
    entryIsWaiting = false;
  });

  onEvent((event, payload) => {
    if (event === "salas:left") end(false);
    else if (status === "leaving") return;
    else if (event === "salas:rollback") room.resumed();
    else if (event === "error") refused(payload);
    else if (event === "salas:error") refused(payload.message);
    else if (event === "salas:view") {
      status = "seated";
      room.view(payload);
    } else if (hasSeat() || status !== "outside") room.event(event, payload);
  });
}
