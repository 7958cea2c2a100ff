// Hosts of Pica y Fija who wait in the lobby, and do nothing.
// Options: rooms, seconds.
const { options, sleep, connect, gatewayOf, inBatches, mark, finish } = require('./common');

const open = (number) => new Promise(async (opened) => {
  const host = await connect(gatewayOf(number), { loadtest: options.token }, (_ws, event) => event === 'salaCreada' && opened());
  host.event('crearSala', { publica: true });
});

(async () => {
  await inBatches(options.rooms, open);
  await sleep(options.seconds * 1000 / 6);
  mark('start');
  await sleep(options.seconds * 1000);
  mark('end');
  finish({});
})();
