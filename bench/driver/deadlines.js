// Every room of Pica y Fija makes one move, and then lets the next turn time out, all within one second.
// The moves come in waves a second apart, each with a clock one second shorter, so that only the deadlines coincide.
// Lateness counts from the sending of the move, so it includes the way there and back, and is never
// negative unless the deadline was early. `seen_` counts from the `turn` event, as a player's countdown does.
// Options: rooms, seconds (the longest turn clock).
const { options, now, sleep, fault, inBatches, seatPica, settle, percentiles, mark, finish } = require('./common');

const SPREAD_MS = 950;
const CLOCK_TOLERANCE_MS = 2;
const longestClock = Math.ceil(options.seconds);
const waves = Math.ceil(longestClock / 3); // Even the shortest clock must outlast the start of every game.
const REST_MS_A_WAVE = 400;
const lateness = [];
const seen = [];
const deadlines = [];
let started = 0;

async function openRoom(number) {
  const wave = number % waves;
  const turnSeconds = longestClock - wave;
  const room = { turns: 0, moveAt: wave * 1000 + (SPREAD_MS * number) / options.rooms };
  [room.host, room.guest] = await seatPica(number, turnSeconds, (ws, event) => {
    if (event !== 'turn' || ws.side !== 0) return;
    room.turns++;
    if (room.turns === 1) started++;
    else if (!room.sentAt) fault('a turn ran out before the measurement: raise --seconds');
    else if (room.turns === 2) room.handedOverAt = now();
    else if (room.turns === 3) {
      lateness.push(now() - room.sentAt - turnSeconds * 1000);
      seen.push(now() - room.handedOverAt - turnSeconds * 1000);
      deadlines.push(room.sentAt + turnSeconds * 1000);
    }
  });
  room.host.event('secret', '1234');
  return room;
}

(async () => {
  const rooms = await inBatches(options.rooms, openRoom);
  rooms.forEach((room) => room.guest.event('secret', '1234'));
  await settle(() => rooms.length - started);
  await sleep(REST_MS_A_WAVE * waves); // The rush of starting every game dies down.

  mark('start');
  const start = now();
  for (const room of rooms.sort((a, b) => a.moveAt - b.moveAt)) {
    const wait = start + room.moveAt - now();
    if (wait > 1) await sleep(wait);
    room.sentAt = now();
    room.host.event('guess', '1325');
  }
  await sleep(start + longestClock * 1000 + SPREAD_MS - now());
  await settle(() => rooms.length - lateness.length);
  mark('end');

  const spread = Math.max(...deadlines) - Math.min(...deadlines);
  const early = lateness.filter((ms) => ms < -CLOCK_TOLERANCE_MS).length;
  finish({ deadlines: lateness.length, spread_ms: spread, early, ...percentiles(lateness), ...percentiles(seen, 'seen_') });
})();
