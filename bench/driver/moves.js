// Endless games of Pica y Fija. A move's latency runs until the opponent has its result.
// Options: rooms, think (mean, in seconds), seconds, compression.
const { options, now, sleep, fault, inBatches, seatPica, settle, percentiles, mark, finish } = require('./common');

const WARM_UP_MS = 2000;
const longestThinkMs = 2000 * options.think;
const latencies = [];
let playing = false;
let measuring = false;
let underWay = 0;

function move(room, ws, delayMs) {
  const guess = () => {
    if (!playing) return;
    underWay += 2; // The opponent's result, and their turn.
    room.sentAt = now();
    ws.event('guess', '1325');
  };
  if (delayMs) setTimeout(guess, delayMs); else guess();
}

async function openRoom(number) {
  const room = {};
  let started;
  const onTurn = new Promise((resolve) => { started = resolve; });
  const players = await seatPica(number, 3600, (ws, event, data) => {
    if (event === 'turn' && data.yourTurn) {
      if (room.sentAt) underWay--;
      if (playing) move(room, ws, longestThinkMs * Math.random()); else started(ws);
    } else if (event === 'result') {
      if (data.fijas !== 1 || data.picas !== 2) fault(`a wrong result: ${JSON.stringify(data)}`);
      if (data.jugadorId === ws.side) return;
      underWay--;
      if (measuring) latencies.push(now() - room.sentAt);
    }
  });
  players.forEach((ws) => ws.event('secret', '1234'));
  // Not awaited here: the next batch of rooms need not sit through the pause that follows `start`.
  return { room, onTurn };
}

(async () => {
  const rooms = await inBatches(options.rooms, openRoom);
  const firstMovers = await Promise.all(rooms.map(({ onTurn }) => onTurn));
  playing = true;
  // This is how the remainder of a think time is distributed, so the rate is steady from the start.
  rooms.forEach(({ room }, n) => move(room, firstMovers[n], longestThinkMs * (1 - Math.sqrt(Math.random()))));
  await sleep(WARM_UP_MS);

  mark('start');
  measuring = true;
  const start = now();
  await sleep(options.seconds * 1000);
  const [moves, seconds] = [latencies.length, (now() - start) / 1000];
  mark('end');

  playing = false;
  await settle(() => underWay);
  finish({ moves, moves_per_second: moves / seconds, ...percentiles(latencies) });
})();
