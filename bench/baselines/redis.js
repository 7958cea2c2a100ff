// The usual way to scale it out: several Node.js processes, the Socket.IO Redis adapter, rooms and deadlines in Redis.
const Redis = require('ioredis');
const matches = require('./matches');
const rules = require('./rules');
const store = new Redis(process.env.REDIS_URL, { enableAutoPipelining: true });
const server = require('http').createServer(matches.serve).listen({ port: process.env.PORT, host: '127.0.0.1', backlog: 4096 }, () => console.log('listening'));
const adapter = require('@socket.io/redis-adapter').createAdapter(store.duplicate(), store.duplicate());
const io = require('socket.io')(server, { adapter });

store.defineCommand('swap', {
  numberOfKeys: 2,
  lua: `if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
        redis.call('SET', KEYS[1], ARGV[2], 'EX', 3600) redis.call('ZADD', KEYS[2], ARGV[3], KEYS[1]) return 1`,
});
matches.defineCommands(store);

async function apply(code, rule, me, argument) {
  for (;;) {
    const before = await store.get(code);
    const room = JSON.parse(before);
    const events = [];
    rule(room, me, argument, (...event) => events.push(event));
    if (!(await store.swap(code, 'deadlines', before, JSON.stringify(room), Date.now() + room.seconds * 1000))) continue;
    for (const [p, ...event] of events) (io.sockets.sockets.get(room.ids[p]) ?? io.to(room.ids[p])).emit(...event);
    if (room.users && events.at(-1)?.[1] === 'salas:result') await matches.record(room);
    return;
  }
}

io.on('connection', (socket) => {
  let code, me;
  const user = socket.handshake.auth.key && matches.userOf(socket.handshake.auth.key);
  if (user) socket.emit('salas:hello', { user, name: socket.handshake.auth.name });
  socket.on('salas:quick-match', async ({ game }) => {
    const own = rules.newCode();
    const room = { ...rules.newRoom(own, socket.id, 60), users: [user] };
    socket.emit('salas:queued', { game });
    [code, me] = [own, 0];
    const [, waiting] = await Promise.all([store.set(own, JSON.stringify(room), 'EX', 3600), matches.pair(store, own)]);
    if (!waiting) return;
    [code, me] = [waiting, 1];
    store.del(own);
    apply(code, (theirs, ...rest) => theirs.users.push(user) && rules.join(theirs, ...rest), me, socket.id);
  });
  socket.on('crearSala', async ({ tiempoTurno }) => {
    [code, me] = [rules.newCode(), 0];
    await store.set(code, JSON.stringify(rules.newRoom(code, socket.id, tiempoTurno)), 'EX', 3600);
    socket.emit('salaCreada', { codigo: code });
  });
  socket.on('unirseSala', (wanted) => {
    [code, me] = [wanted, 1];
    apply(code, rules.join, me, socket.id);
  });
  for (const event of ['secret', 'guess']) socket.on(event, (digits) => apply(code, rules[event], me, digits));
});
