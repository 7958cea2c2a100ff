"""Salas against Node.js, and against itself in other forms. Run it with `make bench`.

It needs `redis-server` and `rabbitmq-server`, and PostgreSQL for whole games and `history`. The figures
are in docs/evidence.md. A server is charged the CPU of these processes:

    salas           2 gateways, rooms, matchmaker, timer, Redis with AOF, RabbitMQ
    salas-plain     the same, for a scenario that changes how `salas` is deployed
    salas-separate  six such deployments, on one Redis and one RabbitMQ
    node-redis      2 Node.js processes with the Socket.IO Redis adapter, and a Redis with the same settings
    node-memory     1 Node.js process that keeps rooms in memory
    floor           Salas's design on the same libraries, with no recovery, clocks, limits or metrics

The scenarios:

- `games`: 2,000 players who connect, find a quick match, play its 12 moves, read their history and leave,
  again and again. Compared with `node-redis`.
- `studio`, `studio-paced`, `studio-games`: The saturated load, the paced one and whole games, of
  `bench/duel.py` as the client library plays it. Compared with `node-redis`, on Pica.
- `capacity`: A search for the most players in `studio-games` at a p99 of 100 ms. Compared with
  `node-redis`.
- `interfaces`: Each way in, for a lone client and for 100 at once.
- `saturated`: 1,000 rooms of Pica, no think time. Compared with both baselines.
- `sustained`: The same for 60 s. Compared with `node-redis`.
- `paced`: 5,000 rooms, 2 s mean think time; memory too. Compared with both baselines.
- `light`: 1,000 such rooms: 500 moves a second. Compared with both baselines.
- `idle`: One room. Compared with both baselines.
- `delay-2`, `delay-10`, `delay-50`: The saturated load, with so many milliseconds each way between every
  two of gateway, worker, RabbitMQ and Redis. Compared with `salas-plain`.
- `cluster`, `fsync`, `replica`, `quorum`, `tls`, `no-stream`: The saturated load, on a Redis Cluster of
  three, with `appendfsync always`, replica-wait, quorum queues, TLS, or `SALAS_STREAM=off`. Compared with
  `salas-plain`.
- Any of those nine with `-paced`: The same with the paced load. Compared with `salas-plain`.
- `wide-180`, `wide`, `wide-paced`: 12 gateways and 6 workers: 180 and 6,000 rooms with no think time, and
  the paced load. Compared with `salas-separate`.
- `log`: Redis's memory after two minutes of the light load.
- `spectators`: One room with 2,000 spectators.
- `views`, `crowd`: A studio's quiz, with views of 1 to 100 KB and tables of 2 to 100; and with 1,000
  spectators.
- `tasks`: A studio's game while a thousand of its tasks wait, against none.
- `lobby`: 10,000 open rooms in which nothing happens.
- `sizing`: Seven loads, to which a model is fitted, and two that it must predict.
- `compression`: The paced load, from clients that offer compression.
- `deadlines`: 5,000 turns time out within one second. The moves that start their clocks are spread over
  five.
- `strokes`: 50 SketchRace rooms of 8, 60 strokes a second each.
- `scaling`: 500 rooms against 5,000, at the same rate of moves.
- `drop`: 10,000 sockets drop at once while 50 other rooms play.
- `queue`: Quick match with 10,000 waiting, against 100: a ticket's CPU, and the time to seat a pair.
- `history`: Each route of the API on PostgreSQL with a million matches and 100,000 players, against a
  thousand and 100.
- `sleeping`: 100,000 correspondence games with nobody connected, against none.
- `churn`: 10 minutes of `salas loadtest` with short games of all three kinds.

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
