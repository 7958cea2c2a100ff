"""What any release stored, in Redis or in a database, opens, whole, in this one."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.backend.steps import (
    Backend,
    Receiver,
    auth_of,
    play_noughts,
    resume,
    rooms_of,
    settings_for,
    sign_in,
)
from tests.features.steps import Api
from tests.stored.snapshot import restore
from tests.support import pica, sketchrace
from tests.support.observe import eventually
from tests.support.stock import Refused

VERSIONS = sorted({path.stem[-1] for path in Path(__file__).parent.glob("format-?.json")} - {"2"})
"""Those that record.py wrote. Format 2 has other rooms, and a test of its own."""


@pytest.mark.parametrize("version", VERSIONS)
async def test_stored_games_and_history_go_on(version, deploy, servers, clients, http, tmp_path):
    snapshot = json.loads(Path(__file__).with_name(f"format-{version}.json").read_text())
    prefix = f"format{version}"
    await restore(servers.urls["redis_url"], prefix, snapshot["keys"])
    with closing(sqlite3.connect(tmp_path / "history.sqlite")) as database:
        database.executescript("\n".join(snapshot.get("history", [])))
    deployment = await deploy(prefix=prefix, **servers.urls, data_dir=tmp_path)
    players = clients.on(deployment)
    seats = {}
    for name, saved in snapshot["resume"].items():
        seats[name] = await players.stock(auth={"recovery": True, **saved})
        assert seats[name].pid == saved["pid"]

    host, guest = seats["pica_host"], seats["pica_guest"]
    await pica.expect_result(host, guest, side=0, number=1, digits="5679", fijas=3, picas=0)
    await pica.expect_turn(guest, host)
    guest.emit("guess", "1243")
    await pica.expect_result(guest, host, side=1, number=1, digits="1243", fijas=2, picas=2)

    seeker = await players.stock()
    seeker.emit("buscarSala")
    await seats["waiting"].expect("info", "Conectado como Jugador 1")

    seats["cards_host"].burst([("game_event", "card"), ("end_turn", {})])
    await seats["cards_guest"].expect("game_event", "card")
    await seats["cards_guest"].expect("turn_changed", {"currentTurn": "guest", "turnNumber": 1})

    seats["guesser"].emit("salas:view")
    for number in range(3):
        await seats["guesser"].until("drawing", sketchrace.stroke(number))
    sketchrace.say(seats["guesser"], "zeppelin")
    assert set(await seats["guesser"].until("scores-update")) == {"Ana", "Ben"}

    async def leaders():
        async with http.get(f"{deployment.urls[0]}/api/leaderboard?game=pica") as response:
            return [(row["name"], row["played"], row["won"]) for row in (await response.json())["items"]]

    # One match was in the history, and one was still in the outbox.
    await eventually(leaders, [("Ana", 2, 2), ("Ben", 2, 0)])


async def test_reserved_seats_bans_webhooks_and_the_database_go_on(deploy, servers, clients, http, tmp_path):
    snapshot = json.loads(Path(__file__).with_name("format-2.json").read_text())
    await restore(servers.urls["redis_url"], "format2", snapshot["keys"])
    with closing(sqlite3.connect(tmp_path / "history.sqlite")) as database:
        database.executescript("\n".join(snapshot["sql"]))
    async with Receiver() as receiver:
        deployment = await deploy(servers, prefix="format2", data_dir=tmp_path, **settings_for(receiver))
        players, room = clients.on(deployment), snapshot["room"]
        assert await Backend(http, deployment).create("ana", "ben", key="open") == room
        with pytest.raises(Refused, match="banned"):
            await players.stock(auth=auth_of("cheat"))
        pair = [await sign_in(players.stock, subject) for subject in ("ana", "ben")]
        for player in pair:
            assert room | {"phase": "playing"} in await rooms_of(player)
            await resume(player, room)
        await play_noughts(*pair, squares=(1, 4, 2))
        await receiver.wait_for(room, "room.notification", 5)
        await Api(http, deployment).matches_of(pair[0], 2)
        (leader, _) = await Api(http, deployment).items("leaderboard", game="noughts")
        assert (leader["name"], leader["won"]) == ("Ana", 2)
