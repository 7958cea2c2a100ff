// What the drivers share. Each takes its options as one JSON argument, and prints a line of JSON at each mark.
const WebSocket = require('ws');

const options = JSON.parse(process.argv[2]);
const OPENING_BATCH = 200;
const PATIENCE_MS = 10_000;
let faults = 0;
let marked = false;

const now = () => performance.now();
const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));

function fault(what) {
  if (faults++ === 0) console.error(`first fault: ${what}`);
  if (!marked) process.exit(1); // Rooms that failed to open would be awaited for ever.
}

// Resolves once the Socket.IO handshake is done. Consecutive numbers go to different gateways.
const connect = (number, onEvent) => new Promise((ready) => {
  const url = options.urls[number % options.urls.length].replace('http', 'ws');
  const ws = new WebSocket(`${url}/socket.io/?EIO=4&transport=websocket`, {
    perMessageDeflate: Boolean(options.compression),
  });
  ws.event = (...args) => ws.send(`42${JSON.stringify(args)}`);
  ws.on('error', (error) => fault(error.message));
  ws.on('close', () => fault('a connection closed'));
  ws.on('message', (data) => {
    const text = String(data);
    if (text.startsWith('42')) {
      const [event, payload] = JSON.parse(text.slice(2));
      if (event === 'error' || event === 'salas:error') fault(text);
      else onEvent(ws, event, payload);
    } else if (text[0] === '0') ws.send(`40${JSON.stringify({ loadtest: options.token, recovery: true })}`);
    else if (text === '2') ws.send('3');
    else if (text.startsWith('40')) ready(ws);
    else fault(text);
  });
});

async function inBatches(count, start) {
  const results = [];
  for (let n = 0; n < count; n += OPENING_BATCH) {
    const batch = Array.from({ length: Math.min(OPENING_BATCH, count - n) }, (_, i) => start(n + i));
    results.push(...(await Promise.all(batch)));
  }
  return results;
}

// Resolves once both players are seated. `onEvent` gets every event.
async function seatPica(number, turnSeconds, onEvent) {
  let seated, waiting = 2;
  const bothSeated = new Promise((resolve) => { seated = resolve; });
  const handle = (ws, event, data) => {
    if (event === 'salaCreada') guest.event('unirseSala', data.codigo);
    else if (event === 'salaLista' && --waiting === 0) seated();
    else onEvent(ws, event, data);
  };
  const host = Object.assign(await connect(number, handle), { side: 0 });
  const guest = Object.assign(await connect(number + 1, handle), { side: 1 });
  host.event('crearSala', { tiempoTurno: turnSeconds, publica: false, requiereAprobacion: false });
  await bothSeated;
  return [host, guest];
}

// What is still under way at the end is waited for, so that a stall cannot hide there.
async function settle(outstanding, ms = PATIENCE_MS) {
  for (const end = now() + ms; outstanding() && now() < end;) await sleep(20);
  if (outstanding()) fault(`${outstanding()} answers never came`);
}

function percentiles(values, prefix = '') {
  const sorted = Float64Array.from(values).sort();
  const at = (share) => sorted[Math.max(0, Math.ceil(sorted.length * share) - 1)];
  return { [`${prefix}p50_ms`]: at(0.5), [`${prefix}p99_ms`]: at(0.99), [`${prefix}max_ms`]: at(1) };
}

function mark(name, figures = {}) {
  marked = true;
  console.log(JSON.stringify({ mark: name, figures }));
}

// The sockets stay open until the process is killed, so that closing them is never measured.
const finish = (figures) => mark('done', { ...figures, faults });

module.exports = { options, now, sleep, fault, connect, inBatches, seatPica, settle, percentiles, mark, finish };
