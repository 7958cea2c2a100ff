"""A match goes on while its game's rules change under it."""

import subprocess
from textwrap import dedent

import pytest

from salas_cli.launcher import environment, salas_program
from tests.support.observe import eventually, metric

RULES = """
    import msgspec, salas

    class State(msgspec.Struct):
        {field}: int = 0

    game = salas.Game("count", State, version={version})
    game.starts(2)(lambda room: room.next_turn())

    @game.on("add", turn=True)
    def add(room, player):
        room.state.{field} += 1
        room.broadcast("total", [{version}, room.state.{field}])
        room.next_turn()
        if room.state.{field} == 8:
            room.finish_match(dict.fromkeys(room.seating, 1), "done")
"""
MIGRATION = "game.migrate(1)(lambda state: {'points': state['score']})\n"


@pytest.fixture
def rules(tmp_path):
    def write(name, field, version, more=""):
        (path := tmp_path / f"{name}.py").write_text(
            dedent(RULES).format(field=field, version=version) + more
        )
        return path

    return {
        "old": write("old", "score", 1),
        "new": write("new", "points", 2, MIGRATION),
        "careless": write("careless", "points", 1),
    }


@pytest.fixture
async def match(deploy, servers, clients, rules):
    deployment = await deploy(servers, game=rules["old"])
    players = await clients.on(deployment).many(2)
    players[0].emit("salas:create", {"game": "count"})
    code = (await players[0].expect("salas:view"))["code"]
    players[1].emit("salas:join", {"game": "count", "code": code})
    await players[1].expect("salas:view")
    assert await add(players, 1) == 1
    return deployment, players, f"count:{code}"


async def add(players, total):
    """Returns the version that made the move."""
    players[(total - 1) % 2].emit("add")
    (version, found), _ = [await player.until("total") for player in players]
    assert found == total
    return version


def check(deployment, path):
    env = environment({"prefix": deployment.settings["prefix"]})
    command = [salas_program(), "check", path, "--against", deployment.settings["redis_url"]]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    return done.returncode, done.stdout


async def test_it_starts_under_one_version_and_ends_under_the_next_with_both_running(match, rules):
    deployment, players, _ = match
    assert check(deployment, rules["new"]) == (0, "count: 1 of 1 live rooms can go on under these rules.\n")
    (old,), new = deployment.of("rooms"), await deployment.add("rooms", game=rules["new"])
    old.freeze()
    assert await add(players, 2) == 2
    old.thaw()
    new.freeze()
    players[0].emit("add")
    await eventually(lambda: "left a room to a worker that knows" in old.log())
    new.thaw()
    for player in players:
        await player.until("total", [2, 3])
    assert [await add(players, total) for total in range(4, 9)] == [2] * 5
    assert (await players[0].view())["phase"] == "over"


async def test_a_rename_with_no_migration_is_reported_before_and_after_the_deploy_and_loses_nothing(
    match, rules
):
    deployment, players, room = match
    status, report = check(deployment, rules["careless"])
    assert (status, report.splitlines()[0]) == (1, f"{room}: `$.score` would be lost")

    await deployment.of("rooms")[0].stop()
    careless = await deployment.add("rooms", game=rules["careless"])
    players[1].emit("add")
    await eventually(lambda: room in careless.log() and "$.score" in careless.log())
    assert await metric(careless, "salas_state_mismatches_total", game="count") > 0
    await deployment.add("rooms", game=rules["new"])
    await players[0].until("total", [2, 2])
