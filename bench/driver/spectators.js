// One game of Pica y Fija before a crowd. Every spectator's copy of each view is timed, from the move.
// Options: spectators, seconds.
const { options, now, sleep, connect, gatewayOf, inBatches, seatPica, settle, percentiles, mark, finish } = require('./common');

const PAUSE_MS = 500;
const latencies = [];
let sentAt;
let underWay = 0;

const watch = (number, code) => new Promise(async (watching) => {
  const spectator = await connect(gatewayOf(number), { loadtest: options.token }, (_ws, event) => {
    if (event !== 'salas:view') return;
    if (!sentAt) return watching();
    latencies.push(now() - sentAt);
    underWay--;
  });
  spectator.event('salas:watch', { game: 'pica', code });
});

(async () => {
  let mover;
  const players = await seatPica(0, 3600, (ws, event, data) => {
    if (event === 'turn' && data.yourTurn) mover = ws;
  });
  players.forEach((ws) => ws.event('secret', '1234'));
  await settle(() => !mover);
  await inBatches(options.spectators, (number) => watch(number, players[0].code));
  await sleep(2000);

  mark('start');
  const start = now();
  let moves = 0;
  for (; now() - start < options.seconds * 1000; moves++) {
    underWay += options.spectators;
    sentAt = now();
    mover.event('guess', '1325');
    await sleep(PAUSE_MS);
    await settle(() => underWay);
  }
  const seconds = (now() - start) / 1000;
  mark('end');
  finish({ moves_per_second: moves / seconds, ...percentiles(latencies) });
})();
