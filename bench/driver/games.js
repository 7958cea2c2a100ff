// Whole games of Pica y Fija. Each player connects, asks for a quick match, plays, reads their history, leaves,
// and starts again. A game has twelve moves. A move's latency runs until its own player has the result.
// Options: rooms (half the players), think (mean, in seconds), seconds, threads.
const http = require('http');
const { options, now, sleep, fault, connect, settle } = require('./common');
const { run } = require('./threads');

const MOVES_EACH = 6;
const longestThinkMs = 2000 * options.think;
const load = { measuring: false, latencies: [], counts: { moves: 0, games: 0 } };
let playing = true;
let underWay = 0;
let players;

const history = (url, user) => new Promise((resolve) => {
  http.get(`${url}/api/players/${user}/matches?limit=5`, { agent: false }, (response) => {
    if (response.statusCode !== 200) fault(`history was answered with ${response.statusCode}`);
    response.resume().on('end', resolve);
  }).on('error', (error) => fault(error.message));
});

async function playGame(number) {
  const url = options.urls[number % options.urls.length];
  let user, side, sentAt, end;
  let guesses = 0;
  const ended = new Promise((resolve) => { end = resolve; });
  const guess = (ws) => {
    if (!playing) return;
    underWay++;
    sentAt = now();
    ws.event('guess', ++guesses === MOVES_EACH && side === 1 ? '1234' : '1325');
  };
  // Not as the load tester, whose matches do not enter history.
  const ws = await connect(url, { key: `the key of player ${number}`, name: `Player ${number}` }, (ws, event, data) => {
    if (event === 'salas:hello') user = data.user;
    else if (event === 'salaLista') {
      side = data.jugador - 1;
      ws.event('secret', '1234');
    } else if (event === 'turn' && data.yourTurn) setTimeout(guess, longestThinkMs * Math.random(), ws);
    else if (event === 'result' && data.jugadorId === side) {
      underWay--;
      if (!load.measuring) return;
      load.latencies.push(now() - sentAt);
      load.counts.moves++;
    } else if (event === 'salas:result') end(data);
  });
  ws.event('salas:quick-match', { game: 'pica' });
  const result = await ended;
  if (result.winner !== 1) fault(`a wrong result: ${JSON.stringify(result)}`);
  if (side === 1 && load.measuring) load.counts.games++;
  await history(url, user);
  ws.leave();
}

load.open = (first, count) => { players = Array.from({ length: 2 * count }, (_, n) => 2 * first + n); };

// The first games begin over the length of one, so that they do not all end together.
load.play = () => players.forEach(async (number) => {
  await sleep(MOVES_EACH * longestThinkMs * Math.random());
  while (playing) await playGame(number);
});

load.stop = () => {
  playing = false;
  return settle(() => underWay);
};

run(load);
