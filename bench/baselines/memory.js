// One Node.js process with rooms in memory: the old design. No clock, and a restart ends every game.
const rules = require('./rules');
const server = require('http').createServer().listen({ port: process.env.PORT, host: '127.0.0.1', backlog: 4096 }, () => console.log('listening'));
const io = require('socket.io')(server);
const rooms = new Map();

io.on('connection', (socket) => {
  let room, me;
  const send = (p, ...event) => io.sockets.sockets.get(room.ids[p])?.emit(...event);
  socket.on('crearSala', ({ tiempoTurno }) => {
    [room, me] = [rules.newRoom(rules.newCode(), socket.id, tiempoTurno), 0];
    rooms.set(room.code, room);
    socket.emit('salaCreada', { codigo: room.code });
  });
  socket.on('unirseSala', (code) => {
    [room, me] = [rooms.get(code), 1];
    rules.join(room, me, socket.id, send);
  });
  socket.on('disconnect', () => rooms.delete(room?.code));
  for (const event of ['secret', 'guess']) socket.on(event, (digits) => rules[event](room, me, digits, send));
});
