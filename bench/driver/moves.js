// Endless games. A move's latency runs until the opponent has its result.
// Options: game, rooms, think (mean, in seconds), seconds, threads, compression.
const { options, now, fault, inBatches, settle } = require('./common');
const { game, seat } = require('./tables');
const { run } = require('./threads');

const longestThinkMs = 2000 * options.think;
const load = { measuring: false, latencies: [], counts: { moves: 0 } };
let playing = false;
let underWay = 0;
let rooms, firstMovers;

function move(room, ws, delayMs) {
  const guess = () => {
    if (!playing) return;
    underWay += 2; // The opponent's result, and their turn.
    room.sentAt = now();
    game.guess(ws, '1325');
  };
  if (delayMs) setTimeout(guess, delayMs); else guess();
}

async function openRoom(number) {
  const room = {};
  let started;
  const onTurn = new Promise((resolve) => { started = resolve; });
  await seat(number, {
    onTurn(ws) {
      if (room.sentAt) underWay--;
      if (playing) move(room, ws, longestThinkMs * Math.random()); else started(ws);
    },
    onResult(ws, side, fijas, picas) {
      if (fijas !== 1 || picas !== 2) fault(`a wrong result: ${fijas} and ${picas}`);
      if (side === ws.side) return;
      underWay--;
      if (!load.measuring) return;
      load.latencies.push(now() - room.sentAt);
      load.counts.moves++;
    },
  });
  // Not awaited here: the next batch of rooms need not sit through the pause that follows Pica's `start`.
  return { room, onTurn };
}

load.open = async (first, count) => {
  rooms = await inBatches(count, (n) => openRoom(first + n));
  firstMovers = await Promise.all(rooms.map(({ onTurn }) => onTurn));
};

load.play = () => {
  playing = true;
  // This is how the remainder of a think time is distributed, so the rate is steady from the start.
  rooms.forEach(({ room }, n) => move(room, firstMovers[n], longestThinkMs * (1 - Math.sqrt(Math.random()))));
};

load.stop = () => {
  playing = false;
  return settle(() => underWay);
};

run(load);
