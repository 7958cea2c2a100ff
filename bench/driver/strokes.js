// Rooms of SketchRace in which one player draws without a break. Every guesser's copy of a stroke is timed,
// from when the stroke was due.
// Options: rooms, players, rate (strokes a second), seconds.
const { options, now, sleep, fault, connect, gatewayOf, inBatches, settle, percentiles, mark, finish } = require('./common');

const WARM_UP_MS = 2000;
const STROKES_ON_A_CANVAS = 1800;
const latencies = [];
let drawing = true;
let measuring = false;
let strokes = 0;
let underWay = 0;

const point = (n) => ({ x: (n * 3.37) % 800, y: (n * 1.91) % 600 });

async function openRoom(number) {
  const room = { id: `bench-${number}`, sentAt: [] };
  const awaited = new Map();
  const next = (event) => new Promise((resolve) => awaited.set(event, resolve));
  const onEvent = (ws, event, data) => {
    if (event === 'drawing') {
      if (data.x !== point(ws.received).x) fault('a stroke was lost or out of order');
      if (measuring) latencies.push(now() - room.sentAt[ws.received]);
      ws.received++;
      underWay--;
    } else if (ws === room.drawer) awaited.get(event)?.();
  };
  for (let n = 0; n < options.players; n++) {
    const ws = Object.assign(await connect(gatewayOf(number + n), { loadtest: options.token }, onEvent), { received: 0 });
    room.drawer ??= ws;
    ws.event('join', { roomId: room.id, name: `Player ${n}` });
    await next('user-list');
  }
  room.drawer.event('settings', { guessSeconds: 300 });
  room.drawer.event('start-game', room.id);
  room.drawer.event('word-selected', { roomId: room.id, word: 'lighthouse' });
  await next('word-to-guess');
  return room;
}

async function draw(room) {
  const start = now() + (1000 * Math.random()) / options.rate;
  for (let n = 0; drawing; n++) {
    const due = start + (1000 * n) / options.rate;
    if (due > now()) await sleep(due - now());
    if (n && n % STROKES_ON_A_CANVAS === 0) room.drawer.event('clear-canvas', room.id);
    const { x: prevX, y: prevY } = point(n - 1);
    room.sentAt.push(Math.min(due, now()));
    room.drawer.event('drawing', { roomId: room.id, prevX, prevY, ...point(n), brushColor: '#1d4ed8', brushSize: 5 });
    underWay += options.players - 1;
    if (measuring) strokes++;
  }
}

(async () => {
  const drawers = (await inBatches(options.rooms, openRoom)).map(draw);
  await sleep(WARM_UP_MS);

  mark('start');
  measuring = true;
  const start = now();
  await sleep(options.seconds * 1000);
  const [moves, seconds] = [strokes, (now() - start) / 1000];
  mark('end');

  drawing = false;
  await Promise.all(drawers);
  await settle(() => underWay);
  finish({ moves_per_second: moves / seconds, ...percentiles(latencies) });
})();
