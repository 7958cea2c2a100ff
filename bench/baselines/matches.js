// Quick match and history for the baseline with Redis, as simply as they can be done. Unlike Salas's, they do not
// pair by rating, and a process that dies loses a ticket or a result. History is in PostgreSQL, in one statement
// for a match and one for a page.
const { createHash, randomUUID } = require('crypto');
const { Pool } = require('pg');

const RATING_STEP = 16;
const SCHEMA = `
  SELECT pg_advisory_xact_lock(0);
  CREATE TABLE IF NOT EXISTS matches (id text PRIMARY KEY, ended_at timestamptz, body json);
  CREATE TABLE IF NOT EXISTS seats (user_id text, ended_at timestamptz, match_id text, PRIMARY KEY (user_id, ended_at, match_id));
  CREATE TABLE IF NOT EXISTS players (user_id text PRIMARY KEY, played int, rating int);
  CREATE INDEX IF NOT EXISTS ratings ON players (rating)`;
const RECORD = `
  WITH match AS (INSERT INTO matches VALUES ($1, now(), $2)),
       seat AS (INSERT INTO seats SELECT unnest($3::text[]), now(), $1)
  INSERT INTO players SELECT user_id, 1, step FROM unnest($3::text[], $4::int[]) AS each (user_id, step) ORDER BY user_id
  ON CONFLICT (user_id) DO UPDATE SET played = players.played + 1, rating = players.rating + excluded.rating`;
const PAGE = `
  SELECT body::text FROM seats JOIN matches ON id = match_id WHERE user_id = $1 ORDER BY seats.ended_at DESC LIMIT 5`;

// With no address, the library would go to whichever PostgreSQL this machine runs.
const database = process.env.DATABASE_URL && new Pool({ connectionString: process.env.DATABASE_URL, idleTimeoutMillis: 0 });
const prepared = database && database.query(SCHEMA);

exports.userOf = (key) => createHash('sha256').update(key).digest('base64url').slice(0, 20);

// Resolves to the code of a room that waits for a rival. If there is none, `code` waits, and it resolves to null.
exports.pair = (store, code) => store.pair('waiting', code);

exports.defineCommands = (store) => store.defineCommand('pair', {
  numberOfKeys: 1,
  lua: `local code = redis.call('LPOP', KEYS[1])
        if not code then redis.call('RPUSH', KEYS[1], ARGV[1]) end return code`,
});

exports.record = async (room) => {
  const id = randomUUID();
  const players = room.users.map((user, side) => ({ user, rank: side === room.turn ? 1 : 2 }));
  const steps = players.map(({ rank }) => (rank === 1 ? RATING_STEP : -RATING_STEP));
  const body = JSON.stringify({ id, endedAt: Date.now(), players, secrets: room.secrets });
  await prepared;
  await database.query({ name: 'record', text: RECORD, values: [id, body, room.users, steps] });
};

exports.serve = async (request, response) => {
  await prepared;
  const { rows } = await database.query({ name: 'page', text: PAGE, values: [request.url.split('/')[3]] });
  response.setHeader('Content-Type', 'application/json').end(`{"items":[${rows.map(({ body }) => body)}]}`);
};
