"""What is measured: a load, the servers that it is run on, and what Salas aims for under it."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from bench import interfaces, loads, queueing, sizing, studio, topologies, views
from bench.loads import THINK_SECONDS, RunConfig
from bench.stacks import BASELINES, NODE_REDIS, SALAS, Shape
from bench.targets import Target
from bench.usage import Figures

NOISE = 1.1
"""Equal costs differ by about this much from run to run."""
CPU = "cpu_us_per_move"


@dataclass(frozen=True)
class Scenario:
    summary: str
    run: Callable[[RunConfig], Awaitable[Figures]]
    rooms: int
    seconds: float
    targets: list[Target]
    shape: Shape = field(default_factory=Shape)
    others: Mapping[str, Shape] = field(default_factory=dict)
    """What Salas is compared with: a baseline, or Salas in another shape."""
    runs: int = 3

    @property
    def servers(self) -> dict[str, Shape]:
        return {SALAS: self.shape, **self.others}


ALL_BASELINES = dict.fromkeys(BASELINES, Shape())
ONE_BASELINE = {NODE_REDIS: Shape()}
PLAIN, SEPARATE = "salas-plain", "salas-separate"
SERVERS = (SALAS, *BASELINES, PLAIN, SEPARATE)
GATEWAY_MEMORY = Target("gateway_kb_per_connection", "<=", 30)

SATURATED = Scenario(
    "Pica with no think time",
    partial(loads.moves, think=0),
    rooms=1000,
    seconds=5,
    targets=[Target(CPU, "<=", 0.65, NODE_REDIS)],
    others=ALL_BASELINES,
)
PACED = Scenario(
    "Pica with a mean think time of 2 s",
    partial(loads.moves, think=THINK_SECONDS, memory=True),
    rooms=5000,
    seconds=25,  # One whole round of heartbeats.
    targets=[
        Target(CPU, "<=", 0.65, NODE_REDIS),
        Target("p50_ms", "<=", 12),
        Target("p99_ms", "<=", 1, NODE_REDIS),
        GATEWAY_MEMORY,
    ],
    others=ALL_BASELINES,
)
SHORT_PACED = replace(PACED, run=partial(loads.moves, think=THINK_SECONDS), seconds=5)


def variant(
    name: str, how: str, shape: Shape, saturated: list[Target], paced: list[Target]
) -> dict[str, Scenario]:
    """Both loads on Salas in this shape, against Salas in the plain one."""
    return {
        name + suffix: replace(
            base, summary=f"{base.summary}, {how}", targets=targets, shape=shape, others={PLAIN: Shape()}
        )
        for suffix, base, targets in (("", SATURATED, saturated), ("-paced", SHORT_PACED, paced))
    }


def delayed(ms: int) -> dict[str, Scenario]:
    rate = [Target("moves_per_second", ">=", 0.8, PLAIN)] if ms <= 10 else []
    four_round_trips = [Target("p50_ms", "<=", 8 * ms, PLAIN, difference=True)]
    return variant(
        f"delay-{ms}", f"with {ms} ms each way on every link", Shape(delay_ms=ms), rate, four_round_trips
    )


def wide(base: Scenario, rooms: int) -> Scenario:
    return replace(
        base,
        summary=f"{base.summary}, on 12 gateways and 6 workers, against six deployments of 2 and 1",
        rooms=rooms,
        targets=[Target(CPU, "<=", 1.25, SEPARATE)],
        shape=Shape(gateways=12, workers=6),
        others={SEPARATE: Shape(deployments=6)},
    )


CLUSTER_CPU = [Target(CPU, "<=", 1.3, PLAIN)]
FSYNC = partial(topologies.single, config=["appendfsync always"])
GAMES = Scenario(
    "whole games of Pica: connect, quick match, 12 moves with 1 s of thought, history, leave",
    partial(loads.games, think=1),
    rooms=1000,
    seconds=15,
    targets=[Target(CPU, "<=", 1, NODE_REDIS), Target("p50_ms", "<=", 15)],
    shape=Shape(postgresql=True),
    others={NODE_REDIS: Shape(postgresql=True)},
)
SCENARIOS = {
    "games": GAMES,
    "studio-games": replace(
        GAMES, summary="whole games of a studio's game", run=partial(loads.games, think=1, studio=True)
    ),
    "capacity": replace(
        GAMES,
        summary="the most players in whole games of a studio's game at a p99 of 100 ms, searched for",
        run=loads.capacity,
        rooms=2000,
        seconds=12,
        targets=[],
        runs=1,
    ),
    "saturated": SATURATED,
    "studio": replace(
        SATURATED,
        summary="a studio's game, played as the client library does, with no think time",
        run=partial(loads.moves, think=0, studio=True),
        targets=[Target(CPU, "<=", 1, NODE_REDIS)],
        others=ONE_BASELINE,
    ),
    "studio-paced": replace(
        SHORT_PACED,
        summary="a studio's game with a mean think time of 2 s",
        run=partial(loads.moves, think=THINK_SECONDS, studio=True),
        targets=[Target(CPU, "<=", 1, NODE_REDIS)],
        others=ONE_BASELINE,
    ),
    "sustained": replace(
        SATURATED, seconds=60, targets=[Target(CPU, "<=", 0.75, NODE_REDIS)], others=ONE_BASELINE
    ),
    "paced": PACED,
    "light": replace(
        SHORT_PACED,
        rooms=1000,
        seconds=10,
        targets=[Target(CPU, "<=", 1.15, NODE_REDIS), Target("p50_ms", "<=", 10)],
    ),
    "log": replace(
        PACED,
        summary="the memory of paced rooms, once their logs are as long as they get",
        rooms=1000,
        seconds=120,
        targets=[Target("redis_kb_per_room", "<=", 25 / 3)],
        others={},
        runs=1,
    ),
    **delayed(2),
    **delayed(10),
    **delayed(50),
    "wide-180": wide(SATURATED, 180),
    "wide": wide(SATURATED, 6000),
    "wide-paced": wide(SHORT_PACED, 5000),
    **variant(
        "cluster", "on a Redis Cluster of three", Shape(redis=topologies.cluster), CLUSTER_CPU, CLUSTER_CPU
    ),
    **variant("fsync", "with appendfsync always", Shape(redis=FSYNC), [], []),
    **variant("replica", "with a replica to wait for", Shape(redis=topologies.replicated), [], []),
    **variant("quorum", "with quorum queues", Shape(settings={"queue_type": "quorum"}), [], []),
    **variant("tls", "with TLS to Redis, to RabbitMQ and on the streams", Shape(tls=True), [], []),
    **variant("no-stream", "with no direct streams", Shape(settings={"stream": "off"}), [], []),
    "interfaces": Scenario(
        "each way in, for a lone client and, in place of rooms, for so many at once",
        interfaces.each_way_in,
        rooms=100,
        seconds=1,
        targets=[],
        shape=Shape(postgresql=True),
        runs=1,
    ),
    "spectators": Scenario(
        "one room of Pica, and in place of rooms, its spectators",
        loads.spectators,
        rooms=2000,
        seconds=5,
        targets=[Target("stream_messages_per_move", "<=", 3)],
    ),
    "views": Scenario(
        "a studio's quiz, by the size of its view and of its table; in place of rooms, the largest table",
        views.by_size,
        rooms=100,
        seconds=8,
        targets=[Target("most_bytes_per_client", "<=", 1000), Target("round_growth", "<=", 15)],
        runs=1,
    ),
    "crowd": Scenario(
        "that quiz for two with a view of 10 KB, and in place of rooms, its spectators",
        views.crowd,
        rooms=1000,
        seconds=8,
        targets=[Target("cpu_ms", "<=", 20)],
    ),
    "tasks": Scenario(
        "a studio's game with 1 s of thought, while a thousand of its tasks wait, against none",
        loads.waiting_tasks,
        rooms=500,
        seconds=8,
        # The backlog leaves out the tasks that a worker has claimed, which may be all of two rooms'.
        targets=[Target("backlog", ">=", 800), Target("p50_ms_growth", "<=", NOISE)],
    ),
    "lobby": Scenario(
        "open public rooms in which nothing happens",
        loads.lobby,
        rooms=10_000,
        seconds=120,
        targets=[],
        runs=1,
    ),
    "sizing": Scenario(
        "a model of CPU, fitted to some loads and tried on others",
        sizing.fit_and_predict,
        rooms=5000,
        seconds=8,
        targets=[Target("worst_error_percent", "<=", 20)],
        runs=1,
    ),
    "compression": Scenario(
        "the paced load, from clients that offer compression",
        partial(loads.moves, think=THINK_SECONDS, memory=True, compression=True),
        rooms=5000,
        seconds=3,
        targets=[GATEWAY_MEMORY],
    ),
    "idle": Scenario(
        "Pica on an idle system, with a mean think time of 30 ms",
        partial(loads.moves, think=0.03),
        rooms=1,
        seconds=3,
        targets=[Target("p50_ms", "<", 3)],
        others=ALL_BASELINES,
    ),
    "deadlines": Scenario(
        "a deadline in every room within one second",
        loads.deadlines,
        rooms=5000,
        seconds=15,
        targets=[Target("p99_ms", "<", 100), Target("early", "<=", 0), Target("spread_ms", "<=", 1000)],
    ),
    "strokes": Scenario(
        "SketchRace with 8 players and 60 strokes a second in each room; a move is a stroke",
        loads.strokes,
        rooms=50,
        seconds=5,
        targets=[Target("p99_ms", "<", 50)],
    ),
    "scaling": Scenario(
        "the paced load against a tenth and half of the rooms at the same rate of moves",
        loads.scaling,
        rooms=5000,
        seconds=5,
        targets=[Target("cpu_us_per_move_growth", "<=", NOISE), Target("kb_per_room_growth", "<=", NOISE)],
    ),
    "drop": Scenario(
        "every socket of the paced load drops at once, while 50 other rooms play on",
        loads.mass_drop,
        rooms=5000,
        seconds=36,  # The seats are kept for 30 s, and then all end at once too.
        targets=[Target("max_ms", "<", 1000)],
    ),
    "queue": Scenario(
        "quick match with, in place of rooms, so many waiting, against a hundred",
        queueing.long_queue,
        rooms=10_000,
        seconds=1,
        targets=[Target("cpu_us_per_ticket_growth", "<=", NOISE), Target("seated_p50_ms", "<=", 100)],
    ),
    "history": Scenario(
        "each route of the API on PostgreSQL with, in place of rooms, so many matches, against a thousand",
        studio.large_history,
        rooms=1_000_000,
        seconds=1,
        targets=[Target("worst_growth", "<=", 2)],
        runs=1,
    ),
    "sleeping": Scenario(
        "correspondence games with nobody connected, against no rooms",
        studio.sleeping_rooms,
        rooms=100_000,
        seconds=20,
        targets=[Target("wakes", "<=", 0), Target("cores_growth", "<=", NOISE)],
        runs=1,
    ),
    "churn": Scenario(
        "rooms of all three games opening and closing",
        loads.opening_and_closing,
        rooms=200,
        seconds=600,
        targets=[Target("worst_growth_percent", "<=", 5)],
        runs=1,
    ),
}
