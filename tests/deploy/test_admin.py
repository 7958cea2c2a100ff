"""`salas admin` against a running deployment."""

import json
from unittest.mock import ANY

import pytest

from salas_cli.launcher import free_port
from tests.deploy.tools import Failed, salas
from tests.support import pica
from tests.support.observe import eventually


@pytest.fixture(scope="module")
async def deployment(deploy_for_module, servers):
    return await deploy_for_module(servers, rate_limits="off", log_level="debug")


@pytest.fixture
def admin(deployment):
    return lambda *arguments, **settings: salas("admin", *arguments, **deployment.settings | settings)


@pytest.fixture
def players(clients, deployment):
    return clients.on(deployment)


async def test_it_lists_shows_and_closes_a_room(admin, players, deployment):
    host, guest, lonely = await players.many(3)
    code, other = await pica.start(host, guest), await pica.create(lonely)
    assert {f"playing    pica:{code}", f"waiting    pica:{other}"} <= set((await admin("rooms")).splitlines())

    room = json.loads(await admin("show", f" Pica: {code.lower()} "))
    assert (room["code"], room["phase"]) == (code, "playing")
    assert [player["id"] for player in room["players"]] == list(room["gateways"]) == [host.id, guest.id]
    assert (room["state"]["ready"], room["state"]["secrets"]) == ([True, True], [None, None])
    assert room["timers"] == [{"name": "turn", "secondsLeft": ANY}]

    assert await admin("close", f"pica:{code}") == f"Closed pica:{code}.\n"
    for player in (host, guest):
        await player.expect("error", "La sala se ha cerrado")
        await player.expect("salas:left", {"reason": "room_closed"})
    listed = await admin("rooms", "PICA")
    assert other in listed and code not in listed
    with pytest.raises(Failed, match=f"there is no room pica:{code}"):
        await admin("close", f"pica:{code}")

    logged = [json.loads(line) for line in deployment.gateways[0].log().splitlines()]
    assert any((line.get("room"), line.get("socket")) == (f"pica:{code}", guest.id) for line in logged)


async def test_it_hides_the_word_and_lets_no_name_control_the_terminal(admin, players):
    drawer, guesser = await players.many(2)
    # A code loses its control characters, but keeps others that cannot be printed.
    name = "año:\ue000[2j"
    for player, nickname in ((drawer, "Ana\x9b2J"), (guesser, "Ben")):
        player.emit("join", {"roomId": name, "name": nickname})
        player.emit("salas:view")
        await player.until("salas:view")
    drawer.emit("start-game", name)
    drawer.emit("word-selected", {"roomId": name, "word": "zeppelin"})
    drawer.emit("salas:view")
    assert (await drawer.until("salas:view"))["state"]["word"] == "zeppelin"

    (line,) = (await admin("rooms", "sketchrace")).splitlines()
    assert line.endswith(r" sketchrace:año:\ue000[2j")
    shown = await admin("show", line.split(maxsplit=1)[1])
    assert json.loads(shown)["code"] == name
    assert "zeppelin" not in shown and shown.replace("\n", "").isprintable()


async def test_maintenance_stops_new_rooms_while_games_finish(admin, players):
    host, guest, late = await players.many(3)
    await pica.start(host, guest)

    async def answer_to_create():
        newcomer = await players.ws()
        newcomer.emit("crearSala", {})
        return (await newcomer.next()).name

    assert (
        await admin("maintenance", "ON")
        == await admin("maintenance")
        == "Maintenance is on: no new room opens.\n"
    )
    await eventually(answer_to_create, "error")
    late.emit("crearSala", {})
    await late.expect("error", "No hay partidas nuevas durante el mantenimiento")
    await pica.finish(host, guest)

    assert await admin("maintenance", "off") == "Maintenance is off.\n"
    await eventually(answer_to_create, "salaCreada")


async def test_a_close_that_nobody_carries_out_has_an_unknown_outcome(admin, players, deployment):
    code = await pica.create(await players.stock())
    (worker,) = deployment.of("rooms")
    await worker.stop()
    try:
        with pytest.raises(Failed, match=f"pica:{code} is still open: no rooms worker .* is unknown"):
            await admin("close", f"pica:{code}")
    finally:
        await worker.start()


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        (["rooms", "chess"], {}, "'chess' is not one of the games: battlecards, pica, sketchrace"),
        (["show", "ABC123"], {}, "name the room as GAME:CODE"),
        (["rooms"], {"redis_url": None}, "set SALAS_REDIS_URL"),
        (
            ["show", "pica:A"],
            {"redis_url": f"redis://:hunter2@127.0.0.1:{free_port()}"},
            "cannot reach Redis",
        ),
    ],
)
async def test_a_mistake_gets_one_line(admin, arguments, settings, message):
    with pytest.raises(Failed) as failure:
        await admin(*arguments, **settings)
    (line,) = str(failure.value).splitlines()
    assert line.startswith(f"salas: {message}") and "hunter2" not in line
