// Every room of Pica y Fija makes one move within a second, and then lets the next turn time out.
// Lateness counts from the sending of that move, so it includes the way there and back, and is never
// negative unless the deadline was early. `seen_` counts from the `turn` event, as a player's countdown does.
// Options: rooms, seconds (the turn clock, which must outlast the start of all the games).
const { options, now, sleep, fault, inBatches, seatPica, settle, percentiles, mark, finish } = require('./common');

const SPREAD_MS = 950;
const CLOCK_TOLERANCE_MS = 2;
const turnSeconds = Math.ceil(options.seconds);
const lateness = [];
const seen = [];
let started = 0;

async function openRoom(number) {
  const room = { turns: 0 };
  [room.host, room.guest] = await seatPica(number, turnSeconds, (ws, event) => {
    if (event !== 'turn' || ws.side !== 0) return;
    room.turns++;
    if (room.turns === 1) started++;
    else if (!room.sentAt) fault('a turn ran out before the measurement: raise --seconds');
    else if (room.turns === 2) room.handedOverAt = now();
    else if (room.turns === 3) {
      lateness.push(now() - room.sentAt - turnSeconds * 1000);
      seen.push(now() - room.handedOverAt - turnSeconds * 1000);
    }
  });
  room.host.event('secret', '1234');
  return room;
}

(async () => {
  const rooms = await inBatches(options.rooms, openRoom);
  rooms.forEach((room) => room.guest.event('secret', '1234'));
  await settle(() => rooms.length - started);

  mark('start');
  const start = now();
  for (const [n, room] of rooms.entries()) {
    const wait = start + (SPREAD_MS * n) / rooms.length - now();
    if (wait > 1) await sleep(wait);
    room.sentAt = now();
    room.host.event('guess', '1325');
  }
  const spread = now() - start;
  await sleep(turnSeconds * 1000);
  await settle(() => rooms.length - lateness.length);
  mark('end');

  const early = lateness.filter((ms) => ms < -CLOCK_TOLERANCE_MS).length;
  finish({ deadlines: lateness.length, spread_ms: spread, early, ...percentiles(lateness), ...percentiles(seen, 'seen_') });
})();
