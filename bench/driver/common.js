// What the drivers share. Each takes its options as one JSON argument, and prints a line of JSON at each mark.
const WebSocket = require('ws');

const options = JSON.parse(process.argv[2]);
const OPENING_BATCH = 200;
const PATIENCE_MS = 10_000;
let faults = 0;
let opened = false;

const now = () => performance.now();
const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));

function fault(what) {
  if (faults++ === 0) console.error(`first fault: ${what}`);
  if (!opened) process.exit(1); // Rooms that failed to open would be awaited for ever.
}

const gatewayOf = (number) => options.urls[number % options.urls.length];

// Two different gateways of one deployment. Over many rooms, every such pair is as common as any other.
function gatewaysOfRoom(number) {
  const size = options.urls.length / options.deployments;
  const [first, round] = [(number % options.deployments) * size, Math.floor(number / options.deployments)];
  const apart = 1 + (Math.floor(round / size) % Math.max(1, size - 1));
  return [round, round + apart].map((n) => options.urls[first + (n % size)]);
}

// Resolves once the Socket.IO handshake is done.
const connect = (url, auth, onEvent) => new Promise((ready) => {
  const ws = new WebSocket(`${url.replace('http', 'ws')}/socket.io/?EIO=4&transport=websocket`, {
    perMessageDeflate: Boolean(options.compression),
  });
  ws.event = (...args) => ws.send(`42${JSON.stringify(args)}`);
  ws.leave = () => {
    ws.removeAllListeners('close').send('41');
    ws.close();
  };
  ws.on('error', (error) => fault(error.message));
  ws.on('close', () => fault('a connection closed'));
  ws.on('message', (data) => {
    const text = String(data);
    if (text.startsWith('42')) {
      const [event, payload] = JSON.parse(text.slice(2));
      if (event === 'error' || event === 'salas:error') fault(text);
      else onEvent(ws, event, payload);
    } else if (text[0] === '0') ws.send(`40${JSON.stringify({ ...auth, recovery: true })}`);
    else if (text === '2') ws.send('3');
    else if (text.startsWith('43')) text.includes('"success":false') && fault(text);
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
    if (event === 'salaCreada') guest.event('unirseSala', host.code = data.codigo);
    else if (event === 'salaLista' && --waiting === 0) seated();
    else onEvent(ws, event, data);
  };
  const [urls, auth] = [gatewaysOfRoom(number), { loadtest: options.token }];
  const host = Object.assign(await connect(urls[0], auth, handle), { side: 0 });
  const guest = Object.assign(await connect(urls[1], auth, handle), { side: 1 });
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

const noteOpened = () => { opened = true; };

function mark(name, figures = {}) {
  noteOpened();
  console.log(JSON.stringify({ mark: name, figures }));
}

// The sockets stay open until the process is killed, so that closing them is never measured.
const finish = (figures, faultsOfThreads = 0) => mark('done', { ...figures, faults: faults + faultsOfThreads });
const faultCount = () => faults;

module.exports = {
  options, now, sleep, fault, faultCount, noteOpened, connect, gatewayOf, gatewaysOfRoom, inBatches, seatPica, settle, percentiles, mark, finish,
};
