// The one socket, and what it takes to get a seat back after a dropped connection or a reload.

import { identity } from "./identity.js";
import { forTab } from "./storage.js";

/** `{pid, offset}`, kept for as long as there is a seat to come back to. */
const seat = forTab("seat");
let pid;
let resumed = false;

export const socket = io({
  autoConnect: false,
  transports: ["websocket", "polling"],
  tryAllTransports: true,
  // A seat is kept for half a minute, which the default backoff would waste.
  reconnectionDelay: 400,
  reconnectionDelayMax: 2000,
  auth(send) {
    // These two replace the client's own copies, which a reload wipes and which outlive a seat.
    const { pid, offset } = seat.get() ?? {};
    send({ views: true, approval: true, recovery: true, ...identity(), pid, offset });
  },
});

const CONNECT = 0;
socket.io.on("packet", ({ type, data }) => {
  if (type !== CONNECT) return;
  pid = data.pid;
  resumed = Boolean(pid) && pid === seat.get()?.pid;
});

socket.onAny((event, ...values) => {
  const seated = event === "salas:entering" || event === "salas:view" || seat.get();
  if (pid && seated) seat.set({ pid, offset: values.at(-1) });
});

/** Hear every event as `(name, payload)`, without the offset that recovery appends. */
export const onEvent = (listener) =>
  socket.onAny((event, ...values) => listener(event, (pid ? values.slice(0, -1) : values)[0]));

export const hasSeat = () => Boolean(seat.get());
export const forgetSeat = seat.clear;

/** Whether the latest connection took up the seat of the one before it. */
export const wasResumed = () => resumed;

export const send = (event, ...values) => void socket.emit(event, ...values);

/** The server reads the nickname at the handshake, so a new one takes a new connection. */
export const reconnect = () => void socket.disconnect().connect();

/** The player's public id. It never comes if the operator has switched identity off. */
export const user = new Promise((resolve) => {
  // A resumed connection is not greeted again.
  const known = forTab("user");
  if (hasSeat() && known.get()) resolve(known.get());
  socket.on("salas:hello", (hello) => {
    known.set(hello.user);
    resolve(hello.user);
  });
});

/** Listen to the socket's events until `signal` aborts. */
export function listen(listeners, signal) {
  for (const [event, listener] of Object.entries(listeners)) {
    socket.on(event, listener);
    signal.addEventListener("abort", () => socket.off(event, listener));
  }
}
