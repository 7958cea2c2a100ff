"""Salas against Node.js, and against itself in other forms. Run it with `make bench`.

It needs `redis-server` and `rabbitmq-server`, and PostgreSQL for whole games and `history`. `scenarios`
describes each load, and docs/evidence.md has the figures. A server is charged the CPU of these processes:

    salas           2 gateways, rooms, matchmaker, timer, Redis with AOF, RabbitMQ
    salas-plain     the same, for a scenario that changes how `salas` is deployed
    salas-separate  six such deployments, on one Redis and one RabbitMQ
    node-redis      2 Node.js processes with the Socket.IO Redis adapter, and a Redis with the same settings
    node-memory     1 Node.js process that keeps rooms in memory
    floor           Salas's design on the same libraries, with no recovery, clocks, limits or metrics

The servers take turns, on new processes but for RabbitMQ. A ratio is the median of the rounds' ratios, and
leaves out a round with a wrong answer. With `--against`, a git revision is one more server. It runs from a
temporary copy of its source, with the packages that are installed now. In the column `salas / HASH`, a CPU
ratio above 1 means that the working tree costs more.

The drivers in `driver` do less than the load tester, so as to leave the cores to the servers. Their
percentiles are of the moves made, and their CPU is shown but not charged.

The baselines play Pica, with no clock and no recovery. `node-redis` also has the simplest quick match, and
history in PostgreSQL. The load tester runs on them with its default game and options:

    npm ci --prefix bench
    PORT=9200 node bench/baselines/memory.js &
    salas loadtest localhost:9200

`tests/simulation/test_costs.py` counts the calls, messages and round trips of a move, and fails past a
budget. It needs no quiet machine.
"""
