"""The least that a worker can do for a move.

It drops a repeat, runs the rule on a fresh copy of the state, and commits the record, a log entry and the
deadline with a compare-and-set before anyone is told.
"""

import asyncio
import gc
import os
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import aio_pika
import msgspec
import redis.asyncio
import uvloop
from aiormq.abc import DeliveredMessage
from hiredis import pack_command
from msgspec import Struct
from prometheus_client import Counter

from bench.baselines.floor.wire import QUEUE, Update, decode_batch, encode

COMMIT = """
local losers = {}
for i, room in ipairs(cmsgpack.unpack(ARGV[1])) do
  local key = KEYS[i + 1]
  if (redis.call('HGET', key, 'v') or '0') ~= room[1] then losers[#losers + 1] = i else
    redis.call('HSET', key, 'v', room[2], 'r', room[3], room[2], room[4])
    if room[5] then redis.call('ZADD', KEYS[1], room[5], key) redis.call('HDEL', key, unpack(room[6])) end
  end
end
return losers"""
COMMANDS = Counter("commands", "That were run")


class State(Struct, gc=False):
    seconds: int = 0
    secrets: list[str] = msgspec.field(default_factory=lambda: ["", ""])
    turn: int = 0
    guesses: list[int] = msgspec.field(default_factory=lambda: [0, 0])
    moves: str = ""


class Seat(Struct, array_like=True, gc=False):
    gateway: int
    connection: int
    last_command: int = 0


class Record(Struct, array_like=True, gc=False):
    version: int = 0
    state: bytes = encode(State())
    seats: list[Seat] = []
    timers: dict[str, float] = {}
    indexed_at: float = 0
    trimmed: int = 0


decode_state = msgspec.msgpack.Decoder(State).decode
decode_payload, encode_json = msgspec.json.Decoder().decode, msgspec.json.Encoder().encode


class Room(Struct, gc=False):
    code: str
    now: float
    texts: tuple[list[bytes], list[bytes]]
    state: State
    timers: dict[str, float]

    def send(self, side: int, *event: object) -> None:
        self.texts[side].append(encode_json(event))

    def start_timer(self, name: str, seconds: float) -> None:
        self.timers[name] = self.now + seconds


def create(room: Room, side: int, options: dict[str, int]) -> None:
    room.state.seconds = options["tiempoTurno"]
    room.send(side, "salaCreada", {"codigo": room.code})


def join(room: Room, side: int, code: str) -> None:
    for each in (0, 1):
        room.send(each, "salaLista", {"jugador": each + 1})


def secret(room: Room, side: int, digits: str) -> None:
    room.state.secrets[side] = digits
    if all(room.state.secrets):
        give_turn(room, 0)


def give_turn(room: Room, side: int) -> None:
    room.state.turn = side
    room.start_timer("turn", room.state.seconds)
    for each in (0, 1):
        room.send(each, "turn", {"yourTurn": each == side})


def guess(room: Room, side: int, digits: str) -> None:
    state = room.state
    if side != state.turn or not (len(digits) == len(set(digits)) == 4 and digits.isdigit()):
        return room.send(side, "error", "No")
    target = state.secrets[1 - side]
    fijas = sum(map(str.__eq__, target, digits))
    picas = len(set(target) & set(digits)) - fijas
    state.moves += f"{side}{digits} "
    state.guesses[side] += 1
    for each in (0, 1):
        who = "yo" if each == side else "oponente"
        result = {"jugadorId": side, "jugador": who, "turno": state.guesses[side], "intento": digits}
        room.send(each, "result", {**result, "fijas": fijas, "picas": picas})
    return give_turn(room, 1 - side)


RULES: dict[str, Callable[[Room, int, Any], None]] = {
    "crearSala": create,
    "unirseSala": join,
    "secret": secret,
    "guess": guess,
}
records: defaultdict[str, Record] = defaultdict(Record)
streams: dict[int, asyncio.StreamWriter] = {}
bodies: list[bytes] = []
has_work = asyncio.Event()


def decide(now: float) -> tuple[list[str], list[tuple[object, ...]], dict[int, list[Update]]]:
    keys, writes, updates = ["due"], [], defaultdict(list)
    for batch in map(decode_batch, bodies):
        for command in batch.commands:
            record = records[command.code]
            for side, seat in enumerate(record.seats):  # noqa: B007
                if seat.connection == command.connection and seat.gateway == batch.gateway:
                    break
            else:
                side, seat = len(record.seats), Seat(batch.gateway, command.connection)
                record.seats.append(seat)
            if command.number <= seat.last_command:
                continue
            room = Room(command.code, now, ([], []), decode_state(record.state), record.timers.copy())
            RULES[command.name](room, side, decode_payload(command.payload))
            record.state, record.timers, seat.last_command = encode(room.state), room.timers, command.number
            record.version = version = record.version + 1
            upkeep: tuple[object, ...] = ()
            if now - record.indexed_at > 5:
                upkeep = str(now + 10), [str(n) for n in range(record.trimmed, version)]
                record.indexed_at, record.trimmed = now, version
            keys.append(command.code)
            # cmsgpack reads MessagePack's str and not its bin, so binary values travel as Raw str32.
            stored, entry = encode(record), encode(room.texts)
            writes.append((str(version - 1), str(version), as_str(stored), as_str(entry), *upkeep))
            for each, texts in zip(record.seats, room.texts, strict=False):
                updates[each.gateway].append(Update(each.connection, each.last_command, version, texts))
    bodies.clear()
    return keys, writes, updates


def as_str(value: bytes) -> msgspec.Raw:
    return msgspec.Raw(b"\xdb" + len(value).to_bytes(4) + value)


async def receive(message: DeliveredMessage) -> None:
    bodies.append(message.body)
    has_work.set()


async def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    streams[int.from_bytes(await reader.readexactly(2))] = writer


async def main() -> None:
    store = redis.asyncio.Redis.from_url(os.environ["REDIS_URL"], socket_timeout=None)
    sha = await store.script_load(COMMIT)
    link = await store.connection_pool.get_connection()  # type: ignore[no-untyped-call]
    broker = await aio_pika.connect(os.environ["AMQP_URL"])
    channel = await (await broker.channel()).get_underlay_channel()
    await channel.queue_declare(QUEUE, exclusive=True)
    await channel.basic_consume(QUEUE, receive, no_ack=True)
    await asyncio.start_server(accept, "127.0.0.1", int(os.environ["STREAM_PORT"]))
    print("listening", flush=True)
    gc.freeze()
    gc.set_threshold(50_000)
    while await has_work.wait():
        has_work.clear()
        keys, writes, updates = decide(time.time())
        command: tuple[Any, ...] = ("EVALSHA", sha, len(keys), *keys, encode(writes))
        await link.send_packed_command([pack_command(command)], check_health=False)
        assert not await link.read_response(), "lost a race"
        COMMANDS.inc(len(writes))
        for gateway, items in updates.items():
            body = encode(items)
            streams[gateway].write(len(body).to_bytes(4) + body)


uvloop.run(main())
