"""Any event with any arguments gets an error or is ignored, and breaks nothing around it."""

import asyncio
import json

import pytest

from tests.support import battlecards, pica

# fmt: off
EVENTS = [
    "crearSala", "unirseSala", "buscarSala", "secret", "guess", "pasarTurnoPorTiempo", "responderUnion",
    "join", "start-game", "reset-game", "word-selected", "drawing", "message", "clear-canvas",
    "create_room", "join_room", "game_event", "end_turn",
    "salas:view", "salas:watch", "salas:quick-match", "salas:cancel", "salas:play-bot", "salas:add-bot",
    "salas:rematch", "salas:found", "salas:matched", "salas:unknown", "unknown", "", "*", "__proto__",
]
FIELDS = ["id", "aceptar", "code", "game", "level", "roomId", "name", "tiempoTurno", "publica"]
ARGUMENTS = [
    [], [None], [True], [0], [-1.5], [1e308], [10**30], [""], ["\0"], ["{*}:\r\n"], ["\ud800"], ["😀" * 2000],
    [[]], [[[None]]], [{}], ["1", 2, {"3": 4}], [battlecards.nested(100)],
    [{field: [{}] for field in FIELDS}],
    [{"game": "pica", "code": "\0", "level": 7, "id": "\0", "aceptar": True, "roomId": " "}],
]
FRAMES = [
    "", "4", "42", "42[", "42[]", "42{}", "42null", '42"guess"', "42[7]", "42[null]", '42[["guess"]]',
    '42[{"a":1}]', '42["guess"]x', '42/other,["guess","0123"]', "42" + "9" * 200 + '["guess"]', "43", "431[]",
    '451-["guess",{"_placeholder":true,"num":0}]', "44", "47", "40", "40[]", "40/other,", "9", "b!", "é",
    b"", b"\xff\xfe", "42" + "[" * 5000,
]
WS_FRAMES = [
    "", "{", "null", "[]", "7", "{}", '{"event":7}', '{"data":1}', '{"event":"guess","ack":"x"}',
    '{"event":"guess","data":NaN}', '{"event":"guess","ack":1e999}', "[" * 5000,
]
# fmt: on


@pytest.fixture(autouse=True)
def no_service_logs_an_error(topology):
    sizes = {service: service.log_path.stat().st_size for service in topology.services}
    yield
    for service, size in sizes.items():
        assert service.running
        assert '"level": "error"' not in service.log(size)


def with_every_argument(events):
    return [(event, *arguments) for event in events for arguments in ARGUMENTS]


async def test_nonsense_from_a_player_leaves_the_match_as_it_was(players):
    host, guest = await players.many(2)
    await pica.start(host, guest)
    heard = len(guest.history)
    entries = {"crearSala", "buscarSala", "join", "create_room", "salas:quick-match", "salas:play-bot"}
    guest.burst(with_every_argument([event for event in EVENTS if event not in {*entries, "salas:view"}]))
    guest.emit("salas:view")
    await guest.until("salas:view")
    answers = {event.name for event in guest.history[heard:-1]}
    assert answers == {"error", "salas:error", "salas:cancelled"}
    await pica.finish(host, guest)


async def test_nonsense_from_anyone_spoils_no_other_command_in_its_batch(players, empty_lobby):
    senders = await players.many(len(EVENTS))
    pairs = [await players.many(2) for _ in range(3)]
    for sender, event in zip(senders, EVENTS, strict=True):
        sender.burst([*with_every_argument([event]), ("crearSala", {"tiempoTurno": 77}), ("salas:view",)])
    await asyncio.gather(*(pica.play(*pair) for pair in pairs))
    for sender in senders:
        while (await sender.until("salas:view"))["state"].get("turnSeconds") != 77:
            pass


async def test_a_malformed_frame_costs_at_most_its_senders_connection(players):
    async def send(frame):
        host, guest = await players.stock(), await players.raw()
        await pica.seat(host, guest)
        guest.send(frame)
        guest.send("1")
        await host.expect("info", "Tu oponente se ha desconectado")
        assert len((await host.view())["players"]) == 1

    await asyncio.gather(*map(send, FRAMES), pica.play(*await players.many(2)))


async def test_a_malformed_ws_frame_gets_an_error(players):
    host, guest = await players.stock(), await players.ws()
    await pica.start(host, guest)
    for frame in WS_FRAMES:
        guest.send(frame)
        assert (await guest.next(what=f"an answer to {frame[:40]!r}")).name in ("error", "salas:error")
    await pica.finish(host, guest)


async def test_auth_of_any_shape_connects_or_is_refused(players):
    odd = dict.fromkeys(["recovery", "views", "key", "name", "token", "pid", "offset"], ({},))
    for auth in (7, "text", [], odd, {"pid": "\ud800", "offset": "\0"}, {"name": "x" * 5000}, {"key": ""}):
        client = await players.raw(handshake=False)
        client.send("40" + json.dumps(auth))
        assert (await client.next(what=f"an answer to {auth!r:.40}")).name in ("connect", "connect_error")
