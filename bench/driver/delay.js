// A TCP proxy that holds every byte back, in each direction. Options: ms, links ([{host, port, target}]).
const net = require('net');

const { ms, links } = JSON.parse(process.argv[2]);

function relay(from, to) {
  from.on('data', (data) => setTimeout(() => to.write(data), ms));
  from.on('close', () => setTimeout(() => to.destroy(), ms));
  from.on('error', () => {});
}

const listen = ({ host, port, target }) => new Promise((listening) => {
  net.createServer({ noDelay: true }, (client) => {
    const server = net.connect({ host: '127.0.0.1', port: target, noDelay: true });
    relay(client, server);
    relay(server, client);
  }).listen(port, host, listening);
});

Promise.all(links.map(listen)).then(() => console.log('listening'));
