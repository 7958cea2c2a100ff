// Any number of the library's clients, driven by lines of JSON on stdin and reporting on stdout.
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const { connect } = await import(pathToFileURL(process.argv[2]));
const clients = new Map();
const stores = new Map();

// Between the two processes, bytes are written as {"$bytes": HEX}.
function writeBytes(key, value) {
  const original = this[key];
  const isBytes = original instanceof Uint8Array || original instanceof ArrayBuffer;
  return isBytes ? { $bytes: Buffer.from(original).toString("hex") } : value;
}

const readBytes = (_, value) => (typeof value?.$bytes === "string" ? Buffer.from(value.$bytes, "hex") : value);

const report = (fields) => process.stdout.write(JSON.stringify(fields, writeBytes) + "\n");

/** Clients that name the same store share it, as pages share a browser's. */
function store(name) {
  const items = stores.get(name) ?? stores.set(name, new Map()).get(name);
  return {
    getItem: (key) => items.get(key) ?? null,
    setItem: (key, value) => items.set(key, value),
    removeItem: (key) => items.delete(key),
  };
}

function nextToken(tokens, refresh) {
  if (tokens[0] === null) throw new Error(`the issuer is down, and gave ${tokens.shift()}`);
  if (refresh && tokens.length > 1) tokens.shift();
  return tokens[0];
}

/** A list of `tokens` stands for a token function. */
function withTokens(held, { tokens, ...options }) {
  if (!tokens) return options;
  held.tokens = tokens;
  return { ...options, token: async ({ refresh }) => nextToken(held.tokens, refresh) };
}

const [realDate, realCounter] = [Date.now, performance.now.bind(performance)];

function shiftClocks({ date, counter }) {
  Date.now = () => realDate() + date;
  performance.now = () => realCounter() + counter;
}

function open(id, { tab, browser, ...options }) {
  const tell = (name, ...args) => report({ client: id, name, args });
  if (tab) options.storage = { tab: store(tab), lasting: store(browser) };
  const held = { room: null };
  held.client = connect(withTokens(held, options));
  clients.set(id, held);
  held.client.onStatus((status) => tell("(status)", status));
  held.client.onRefusal(({ code }) => tell("(refusal)", code));
  held.client.onAny(tell);
  // As an application would, it listens only once it has been handed the room.
  held.client.onRoom(async (room) => {
    held.room = await room;
    room.onView((view) => tell("(view)", view));
    room.onAny(tell);
    room.onReset(() => tell("(reset)"));
    room.onEnd((reason) => tell("(end)", reason));
  });
}

async function call({ client, target, method, args }) {
  if (method === "open") return open(client, ...args);
  if (method === "forget") return clients.get(client).client.close(), clients.delete(client);
  if (method === "shiftClocks") return shiftClocks(...args);
  if (method === "stored") return args.flatMap((name) => [...stores.get(name).values()]).join();
  if (method === "putBack") return void stores.get(args[0]).forEach((_, key, items) => items.set(key, args[1]));
  if (method === "issue") return void (clients.get(client).tokens = args[0]);
  if (method === "reconnect") args = args.map((changes) => withTokens(clients.get(client), changes));
  const object = clients.get(client)[target];
  const value = await (typeof object[method] === "function" ? object[method](...args) : object[method]);
  return value?.onView ? value.view : value;
}

createInterface({ input: process.stdin })
  .on("line", (line) => {
    const { call: id, ...message } = JSON.parse(line, readBytes);
    call(message).then(
      (value) => report({ call: id, value: value ?? null }),
      ({ name, code, message }) => report({ call: id, error: { name, code: code ?? null, message } }),
    );
  })
  .on("close", () => process.exit());
