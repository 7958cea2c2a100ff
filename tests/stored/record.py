"""Writes the present format's snapshot: `pytest tests/stored/record.py`. It never overwrites one."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from shared.store.records import ROOM_FORMAT
from tests.stored.snapshot import dump
from tests.support import battlecards, pica, sketchrace
from tests.support.observe import eventually

RECOVERY = {"recovery": True}


async def finish_a_match(players):
    ana = await players.stock(auth={"key": "a" * 16, "name": "Ana"})
    ben = await players.stock(auth={"key": "b" * 16, "name": "Ben"})
    await ana.expect("salas:hello")
    await ben.expect("salas:hello")
    await pica.start(ana, ben)
    ana.emit("guess", pica.GUEST_SECRET)
    await ana.until("salas:result")


async def test_record(deploy, servers, clients, http):
    deployment = await deploy(servers, prefix="stored", api_private_matches="on")
    players = clients.on(deployment)

    async def recorded():
        async with http.get(f"{deployment.urls[0]}/api/matches") as response:
            return len((await response.json())["items"])

    await finish_a_match(players)
    await eventually(recorded, 1)
    await deployment.of("matchmaker")[0].kill()
    await finish_a_match(players)

    names = ["pica_host", "pica_guest", "waiting", "drawer", "guesser", "cards_host", "cards_guest"]
    seats = {name: await players.stock(auth=RECOVERY) for name in names}
    await pica.start(seats["pica_host"], seats["pica_guest"])
    await pica.create(seats["waiting"], publica=True)
    await battlecards.seat(seats["cards_host"], seats["cards_guest"])
    await sketchrace.gather("stored", Ana=seats["drawer"], Ben=seats["guesser"])
    seats["drawer"].emit("start-game", "stored")
    await seats["drawer"].until("drawer-selected")
    seats["drawer"].emit("word-selected", {"word": "zeppelin"})
    sketchrace.draw(seats["drawer"], range(3))
    await seats["guesser"].until("drawing", sketchrace.stroke(2))

    # The guest's offset is from before this move, so that it has to be replayed from the log.
    resume = {name: {"pid": seat.pid, "offset": seat.offset} for name, seat in seats.items()}
    seats["pica_host"].emit("guess", "5679")
    await seats["pica_host"].until("turn")
    await deployment.kill()

    snapshot = {"resume": resume, "keys": await dump(servers.urls["redis_url"], "stored")}
    with closing(sqlite3.connect(deployment.history_folder / "history.sqlite")) as database:
        snapshot["history"] = list(database.iterdump())
    with Path(__file__).with_name(f"format-{ROOM_FORMAT}.json").open("x") as file:
        json.dump(snapshot, file, indent=1)
