"""A finished match, played again from its journal."""

import json
import re
from urllib.parse import quote

import pytest
from redis.asyncio import Redis

from salas.testing import Arena
from salas.testing import replay as recordings
from salas_cli.workbench.playground import session
from tests.backend.steps import settings_for, sign_in, subjects
from tests.debugging import dice
from tests.debugging.steps import GAME, do, replay, result, table
from tests.support.observe import eventually, status
from tests.workbench.tools import edit, run_pytest


async def play(ana, ben, deployment):
    """Returns the result, once history has it."""
    for player in (ana, ben, ana):
        await do(player, "roll")
    ben.unread()
    await do(ben, "judge")
    ended = await result(ben)
    await eventually(lambda: status(f"{deployment.urls[0]}/api/matches/{ended['id']}"), 200)
    return ended


@pytest.fixture
def journal_of(studio, project):
    async def journal_of(ended, *arguments):
        return await replay(
            ended["id"], *arguments, cwd=project, database_url=studio.settings["database_url"]
        )

    return journal_of


async def test_a_match_and_its_rematch_replay_move_for_move(players, studio, journal_of, project):
    ana, ben, _ = await table(players)
    first = await play(ana, ben, studio)
    for player in (ana, ben):
        await do(player, "salas:rematch")
    second = await play(ana, ben, studio)

    rolled = []
    for ended in (first, second):
        arena = Arena.replay(dice.game, json.loads((await journal_of(ended, "--json")).stdout))
        assert [match.reason for match in arena.matches] == [ended["reason"]]
        rolled += arena.clients[ben.id].payloads("rolled")
    assert rolled == [event.data for event in ben.history if event.name == "rolled"] and len(set(rolled)) == 6

    same = await journal_of(first)
    assert (
        same.returncode == 0 and "Ana sends roll" in same.stdout and "The result is the same" in same.stdout
    )
    (project / "test_it.py").write_text((await journal_of(first, "--test")).stdout)
    assert "1 passed" in run_pytest(project)

    edit(project / "dice.py", 'room.start_timer("end", 0.05)', 'room.start_timer("end", 0.01)')
    other = await journal_of(first)
    assert other.returncode == 1 and "The result differs" in other.stdout
    assert "1 failed" in run_pytest(project)

    async with Redis.from_url(studio.settings["redis_url"]) as redis:
        await eventually(lambda: redis.keys(f"{studio.settings['prefix']}:*:journal:*"), [])


async def test_the_playground_goes_back_in_a_journal_and_plays_on(players, studio, journal_of, project):
    ana, ben, _ = await table(players)
    saved = json.loads((await journal_of(await play(ana, ben, studio), "--json")).stdout)
    playground = session.Playground(str(project / "dice.py"), dice.game, {}, 30, recordings.read(saved))
    shown = playground.snapshot()
    assert shown["results"] and not any(step["problem"] for step in shown["steps"])
    assert shown["steps"][1]["text"].endswith("Ana sends roll")

    playground.handle(session.GoTo(2))
    playground.handle(session.Send(ben.id, "roll"))
    assert [len(rolls) for rolls in playground.snapshot()["rooms"][0]["state"]["rolls"].values()] == [2, 2]
    (project / "test_it.py").write_text(playground.handle(session.WriteTest("it"))["test"])
    assert "1 passed" in run_pytest(project)


@pytest.mark.parametrize("when", ["before the end", "afterwards"])
async def test_erasing_even_a_spectator_erases_the_journal(players, studio, backend, journal_of, when):
    (ana, ben, room), [subject] = await table(players), subjects(1)
    fan = await sign_in(players.ws, subject)
    await do(fan, "salas:watch", room)
    await do(fan, "salas:leave")
    path = f"users/sub:{quote(subject, safe='')}"
    if when == "before the end":
        await backend.call("DELETE", path)
    ended = await play(ana, ben, studio)
    if when == "afterwards":
        assert (await journal_of(ended)).returncode == 0
        await backend.call("DELETE", path)
    assert "has no journal" in (await journal_of(ended)).stderr


async def test_what_the_server_refused_stays_refused_and_cannot_fill_the_journal(players, studio, journal_of):
    ana, ben, _ = await table(players)
    for event in ("overrun", "hurry"):
        assert (await do(ana, event))["code"] == "rule_error"
    for _ in range(80):
        assert (await do(ana, "salas:start", "x" * 60_000))["code"] == "unavailable"
    ended = await play(ana, ben, studio)
    saved = (await journal_of(ended, "--json")).stdout
    arena = Arena.replay(dice.game, json.loads(saved))
    assert len(arena.clients[ben.id].payloads("rolled")) == 3 and arena.matches[0].reason == ended["reason"]
    assert len(saved) < 300_000
    shown = await journal_of(ended)
    assert shown.returncode == 1 and shown.stdout.count("It still fails") == 2
    assert "Ben sends roll" in shown.stdout and re.search(r"is the same: 1\. '(Ana|Ben)', 2\.", shown.stdout)
    assert "history has no match" in (await journal_of({"id": "0" * 24})).stderr


async def test_a_room_that_remembers_an_erased_user_keeps_nothing(
    players, studio, backend, journal_of, project
):
    ana, ben, room = await table(players)
    await do(ana, "roll")
    await do(ben, "salas:leave")
    await backend.call("DELETE", f"users/sub:{quote(ben.subject, safe='')}")
    told = (await do(ana, "hurry"))["message"]
    servers = {name: studio.settings[name] for name in ("redis_url", "prefix")}
    assert "no failure has that id" in (await replay(told[-11:-1], cwd=project, **servers)).stderr

    await do(ana, "reopen")
    cai = await sign_in(players.ws, *subjects(1), views=True)
    await do(cai, "salas:join", room)
    assert "has no journal" in (await journal_of(await play(ana, cai, studio))).stderr


async def test_a_data_folder_keeps_a_journal_through_a_restart(deploy, clients, receiver, project):
    folder = project / "data"
    up = await deploy(**settings_for(receiver) | {"game": GAME, "data_dir": folder, "built_in_games": "none"})
    ana, ben, room = await table(clients.on(up))
    await do(ana, "roll")
    await up.gateways[0].kill()
    await up.gateways[0].start()
    ana, ben = [await sign_in(clients.on(up).ws, each.subject, views=True) for each in (ana, ben)]
    for player in (ana, ben):
        await do(player, "salas:resume", room)
    shown = await replay((await play(ana, ben, up))["id"], cwd=project, data_dir=folder)
    assert shown.returncode == 0 and shown.stdout.count("sends roll") == 4
