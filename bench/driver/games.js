// Whole games. Each player connects, asks for a quick match, plays, reads their history, leaves,
// and starts again. A game has twelve moves. A move's latency runs until its own player has the result.
// Options: game, rooms (half the players), think (mean, in seconds), seconds, threads.
const http = require('http');
const { options, now, sleep, fault, settle } = require('./common');
const { game } = require('./tables');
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
  let sentAt, end;
  let guesses = 0;
  const ended = new Promise((resolve) => { end = resolve; });
  const guess = (ws) => {
    if (!playing) return;
    underWay++;
    sentAt = now();
    game.guess(ws, ++guesses === MOVES_EACH && ws.side === 1 ? '1234' : '1325');
  };
  // Not as the load tester, whose matches do not enter history.
  const ws = await game.connect(url, { key: `the key of player ${number}`, name: `Player ${number}` }, {
    onTurn: (ws) => setTimeout(guess, longestThinkMs * Math.random(), ws),
    onEnd: (_, winner) => end(winner),
    onResult(ws, side) {
      if (side !== ws.side) return;
      underWay--;
      if (!load.measuring) return;
      load.latencies.push(now() - sentAt);
      load.counts.moves++;
    },
  });
  ws.event('salas:quick-match', { game: game.name });
  if ((await ended) !== 1) fault('the wrong player has won');
  if (ws.side === 1 && load.measuring) load.counts.games++;
  await history(url, ws.user);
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
