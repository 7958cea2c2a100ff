// Any number of stock Socket.IO clients, driven by lines of JSON on stdin and reporting on stdout.
import { createInterface } from "node:readline";
import { io } from "socket.io-client";

const sockets = new Map();

// Between the two processes, bytes are written as {"$bytes": HEX}.
function writeBytes(key, value) {
  const original = this[key];
  const isBytes = original instanceof Uint8Array || original instanceof ArrayBuffer;
  return isBytes ? { $bytes: Buffer.from(original).toString("hex") } : value;
}

const readBytes = (_, value) => (typeof value?.$bytes === "string" ? Buffer.from(value.$bytes, "hex") : value);

function report(client, kind, fields = {}) {
  const at = (performance.timeOrigin + performance.now()) / 1000;
  process.stdout.write(JSON.stringify({ client, kind, at, ...fields }, writeBytes) + "\n");
}

const commands = {
  open({ client, url, options, beside }) {
    const socket = beside === undefined ? io(url, { forceNew: true, ...options }) : sockets.get(beside).io.socket(url);
    sockets.set(client, socket);
    const transport = () => report(client, "transport", { name: socket.io.engine.transport.name });
    socket.on("connect", () => {
      transport();
      socket.io.engine.on("upgrade", transport);
      report(client, "connect", { id: socket.id, pid: socket._pid ?? null, recovered: Boolean(socket.recovered) });
    });
    socket.on("connect_error", ({ message, data }) => {
      // An active socket tries again by itself; a refusal by the server is final.
      if (!socket.active || !options.reconnection) report(client, "refused", { message, data });
    });
    socket.on("disconnect", (reason) => report(client, "disconnect", { reason }));
    socket.onAny((name, ...args) => report(client, "event", { name, args }));
  },

  emit({ client, events }, socket) {
    for (const { name, args, ack } of events) {
      const callback = ack ? [(...args) => report(client, "ack", { ack, args })] : [];
      socket.emit(name, ...args, ...callback);
    }
  },

  aim({ url }, socket) {
    socket.io.uri = url;
  },

  drop({ halfOpen }, socket) {
    const { engine } = socket.io;
    const { ws } = engine.transport;
    if (!halfOpen) return ws ? ws.terminate() : engine.close();
    ws.close = () => {};
    engine.close();
  },

  connect: (_, socket) => socket.connect(),
  disconnect: (_, socket) => socket.disconnect(),

  close({ client }, socket) {
    socket.disconnect();
    sockets.delete(client);
  },
};

createInterface({ input: process.stdin })
  .on("line", (line) => {
    const message = JSON.parse(line, readBytes);
    commands[message.command](message, sockets.get(message.client));
  })
  .on("close", () => process.exit());
