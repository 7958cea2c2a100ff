"""What any release stored in Redis opens, whole, in this one."""

import json
from pathlib import Path

import pytest

from shared.store.records import FORMAT
from tests.stored.snapshot import restore
from tests.support import pica, sketchrace
from tests.support.observe import eventually


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
async def test_stored_games_and_history_go_on(version, deploy, servers, clients, http):
    snapshot = json.loads(Path(__file__).with_name(f"format-{version}.json").read_text())
    prefix = f"format{version}"
    await restore(servers.urls["redis_url"], prefix, snapshot["keys"])
    deployment = await deploy(prefix=prefix, **servers.urls, history_days=100_000)
    players = clients.on(deployment)
    seats = {}
    for name, resume in snapshot["resume"].items():
        seats[name] = await players.stock(auth={"recovery": True, **resume})
        assert seats[name].pid == resume["pid"]

    host, guest = seats["pica_host"], seats["pica_guest"]
    await pica.expect_result(host, guest, side=0, number=1, digits="5679", fijas=3, picas=0)
    await pica.expect_turn(guest, host)
    guest.emit("guess", "1243")
    await pica.expect_result(guest, host, side=1, number=1, digits="1243", fijas=2, picas=2)

    seeker = await players.stock()
    seeker.emit("buscarSala")
    await seats["waiting"].expect("info", "Conectado como Jugador 1")

    seats["cards_host"].emit("end_turn")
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
