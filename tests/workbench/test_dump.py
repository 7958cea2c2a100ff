"""From `salas admin dump` to `Arena.load`."""

import pytest

from salas.games import sketchrace
from salas.testing import Arena
from shared import catalogue
from tests.deploy.tools import salas
from tests.workbench.tools import new_project

DOODLES = """
game.sends("doodle", str)

@game.on("doodle", relay=True)
def doodle(room: Room, player: Player, line: str) -> None:
    room.broadcast("doodle", line, pin=True)
"""


async def test_a_test_plays_on_from_a_live_room(tmp_path, deploy, servers, clients):
    source, file = new_project(tmp_path) / "game.py", tmp_path / "room.json"
    source.write_text(source.read_text() + DOODLES)
    settings = {
        "game": source,
        "built_in_games": "none",
        "game_settings": "bids.seconds=600",
        "away_seconds": 900,
    }
    deployment = await deploy(servers, timer=0, **settings)
    ana, ben = [await clients.on(deployment).stock(auth={"recovery": True, "views": True}) for _ in range(2)]
    ana.emit("salas:create")
    code = (await ana.expect("salas:view"))["code"]
    ben.emit("salas:join", {"code": code})
    await ben.expect("salas:view")
    ana.emit("bid", 13)
    ana.emit("doodle", "a cat")
    await ben.until("doodle")
    await ben.drop()
    while not (view := await ana.until("salas:view"))["players"][1:] or not view["players"][1]["away"]:
        pass
    file.write_text(await salas("admin", "dump", f"Bids:{code.lower()}", **deployment.settings))
    assert f"dump bids:{code}" in await salas("admin", "actions", **deployment.settings)

    game = catalogue.load_one(str(source))
    arena = Arena.load(game, file)
    her, him = arena.clients[ana.id], arena.clients[ben.id]
    assert her.view == view and arena.states[code]["bids"] == {ana.id: 13}
    her.send("salas:view")
    assert her.payloads("doodle") == ["a cat"]
    him.come_back()
    him.send("bid", 2)
    arena.advance(599)
    assert her.payloads("revealed") == [{ana.id: 13, ben.id: 2}]

    arena = Arena.load(game, file)
    arena.advance(900)
    assert [(match.reason, match.ranks[ana.id]) for match in arena.matches] == [("forfeit", 1)]

    with pytest.raises(ValueError, match="a room of bids, not of sketchrace"):
        Arena.load(sketchrace.game, file)
    with pytest.raises(ValueError, match="not a room that `salas admin dump` saved"):
        Arena.load(game, source)
