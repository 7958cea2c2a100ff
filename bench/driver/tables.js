// The two games that the drivers can play. A player of either is told of `onSeat(ws, code)`, of `onTurn(ws)`, of
// each guess with `onResult(ws, side, fijas, picas)`, and of the end with `onEnd(ws, winner)`. `ws.side` is their own.
const { LatestView } = require('../../clients/js/src/changes.js');
const { options, connect, gatewaysOfRoom, fault } = require('./common');

const pica = {
  connect: (url, auth, on) => connect(url, auth, (ws, event, data) => {
    if (event === 'result') on.onResult(ws, data.jugadorId, data.fijas, data.picas);
    else if (event === 'turn') data.yourTurn && on.onTurn(ws);
    else if (event === 'salas:hello') ws.user = data.user;
    else if (event === 'salaCreada') on.onSeat?.(ws, data.codigo);
    else if (event === 'salas:result') on.onEnd(ws, data.winner);
    else if (event === 'salaLista') {
      ws.side = data.jugador - 1;
      ws.event('secret', '1234');
      on.onSeat?.(ws, data.sala);
    }
  }),
  create: (ws) => ws.event('crearSala', { tiempoTurno: 3600, publica: false, requiereAprobacion: false }),
  join: (ws, code) => ws.event('unirseSala', code),
  guess: (ws, digits) => ws.event('guess', digits),
};

// bench/duel.py, on the wire as the client library plays it: as a user, with changes of views and numbered sends.
const duel = {
  connect(url, auth, on) {
    const latest = new LatestView();
    let onTurn;
    const show = (ws, { code, you, players, result, state }) => {
      if (!ws.room) on.onSeat?.(ws, code);
      ws.room = `duel:${code}`;
      if (state.turn[0] === onTurn) return;
      if (onTurn) on.onResult(ws, state.guesses.at(-1)[0], ...state.guesses.at(-1).slice(2));
      else ws.side = Number(state.turn[0] !== you);
      onTurn = state.turn[0];
      if (onTurn === you) on.onTurn(ws);
      else if (result) on.onEnd(ws, players.findIndex(({ id }) => id === result.players.find(({ rank }) => rank === 1).id));
    };
    const flags = { views: true, changes: true, resume: true, codes: true };
    return connect(url, { key: crypto.randomUUID(), ...flags, ...auth }, (ws, event, data) => {
      if (event === 'salas:changes') show(ws, latest.change(data));
      else if (event === 'salas:view') show(ws, latest.set(data));
      else if (event === 'salas:hello') ws.user = data.user;
      else if (event === 'salas:answer' && data.refusal) fault(data.refusal.code);
    });
  },
  create: (ws) => ws.event('salas:create', { game: 'duel' }),
  join: (ws, code) => ws.event('salas:join', { game: 'duel', code }),
  guess(ws, payload) {
    const number = (ws.sends = (ws.sends ?? 0) + 1);
    ws.send(`42${number}${JSON.stringify(['salas:send', { client: 'driver', number, room: ws.room, event: 'guess', payload }])}`);
  },
};

const name = options.game ?? 'pica';
const game = { name, ...{ pica, duel }[name] };

// Resolves once both players are seated.
async function seat(number, on) {
  const [urls, auth] = [gatewaysOfRoom(number), { loadtest: options.token }];
  const enter = (url, how) => new Promise(async (onSeat) => how(await game.connect(url, auth, { ...on, onSeat: (_, code) => onSeat(code) })));
  const code = await enter(urls[0], game.create);
  await enter(urls[1], (ws) => game.join(ws, code));
}

module.exports = { game, seat };
