// Quick match and history for the baseline with Redis, as simply as they can be done. Unlike Salas's, they do not
// pair by rating, and a process that dies loses a ticket or a result.
const { createHash, randomUUID } = require('crypto');

const KEPT_MATCHES = 100;
const RATING_STEP = 16;

exports.userOf = (key) => createHash('sha256').update(key).digest('base64url').slice(0, 20);

// Resolves to the code of a room that waits for a rival. If there is none, `code` waits, and it resolves to null.
exports.pair = (store, code) => store.pair('waiting', code);

exports.defineCommands = (store) => store.defineCommand('pair', {
  numberOfKeys: 1,
  lua: `local code = redis.call('LPOP', KEYS[1])
        if not code then redis.call('RPUSH', KEYS[1], ARGV[1]) end return code`,
});

exports.record = (store, room) => {
  const id = randomUUID();
  const players = room.users.map((user, side) => ({ user, rank: side === room.turn ? 1 : 2 }));
  const writes = store.multi().set(`match:${id}`, JSON.stringify({ id, endedAt: Date.now(), players, secrets: room.secrets }));
  for (const { user, rank } of players) {
    writes.lpush(`matches:${user}`, id).ltrim(`matches:${user}`, 0, KEPT_MATCHES - 1).hincrby(`player:${user}`, 'played', 1);
    writes.zincrby('ratings', rank === 1 ? RATING_STEP : -RATING_STEP, user);
  }
  return writes.exec();
};

exports.serve = (store) => async (request, response) => {
  const ids = await store.lrange(`matches:${request.url.split('/')[3]}`, 0, 4);
  const matches = ids.length ? await store.mget(ids.map((id) => `match:${id}`)) : [];
  response.setHeader('Content-Type', 'application/json').end(`{"items":[${matches}]}`);
};
