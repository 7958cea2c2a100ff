// One table of bench/quiz.py, on the wire as the client library plays it. Its players answer in turn, evenly spread.
// Options: players, spectators, kb, rate (answers a second), seconds.
const { options, now, sleep, fault, connect, gatewayOf, inBatches, settle, percentiles, mark, finish } = require('./common');

const AUTH = { loadtest: options.token, views: true, changes: true, codes: true };
const latencies = [];
let code;
let unanswered = 0;

const enter = (number, event) => new Promise(async (entered) => {
  const client = await connect(gatewayOf(number), AUTH, (ws, name, payload) => {
    if (name === 'salas:view') {
      code = payload.code;
      entered(ws);
    } else if (name === 'salas:answer') {
      if (payload.refusal) fault(payload.refusal.code);
      latencies.push(now() - ws.sentAt);
      unanswered--;
    }
  });
  Object.assign(client, { sends: 0, bytes: 0 }).on('message', (data) => (client.bytes += data.length));
  client.event(event, { game: 'quiz', code });
});

function send(client, event, payload) {
  unanswered++;
  client.sentAt = now();
  client.event('salas:send', { client: 'bench', number: ++client.sends, room: `quiz:${code}`, event, payload });
}

(async () => {
  const players = [await enter(0, 'salas:create')];
  players.push(...(await inBatches(options.players - 1, (number) => enter(number + 1, 'salas:join'))));
  const spectators = await inBatches(options.spectators, (number) => enter(number, 'salas:watch'));
  if (options.players < 100) send(players[0], 'salas:start');
  send(players[0], 'fill', options.kb);
  await settle(() => unanswered);
  await sleep(2000);

  const clients = [...players, ...spectators];
  clients.forEach((client) => (client.bytes = 0));
  latencies.length = 0;
  mark('start');
  const [start, moves] = [now(), Math.round(options.rate * options.seconds)];
  for (let move = 0; move < moves; move++) {
    send(players[move % players.length], 'answer', move % 4);
    await sleep(start + ((move + 1) * 1000) / options.rate - now());
  }
  await settle(() => unanswered);
  const seconds = (now() - start) / 1000;
  mark('end');
  const most = Math.max(...clients.map((client) => client.bytes));
  finish({ moves_per_second: moves / seconds, bytes_per_client: most / moves, ...percentiles(latencies) });
})();
