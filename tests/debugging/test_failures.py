"""From the id that a player is told to a failing test."""

import asyncio
import json
import re
from urllib.parse import quote

import pytest
from fakeredis import FakeAsyncRedis

from salas_cli import embedded  # noqa: F401  It teaches fakeredis a script's flags.
from shared.store import Keys, Store, failures
from shared.store.failures import Failure, Failures, Summary
from tests.console.steps import ConsoleApi
from tests.debugging.dice import SECRET
from tests.debugging.steps import do, logged, replay, table
from tests.deploy.tools import salas
from tests.support.observe import eventually
from tests.workbench.tools import edit, run_pytest


async def failure_of(player, event, *payload):
    refusal = await do(player, event, *payload)
    assert refusal["code"] == "rule_error"
    return re.fullmatch(r"The server could not do that \(error (\w{10})\)", refusal["message"])[1]


@pytest.fixture
def servers_of(studio):
    return {name: studio.settings[name] for name in ("redis_url", "prefix")}


async def test_the_player_the_log_and_the_console_share_an_id_that_becomes_a_test(
    players, studio, http, project, servers_of
):
    ana, _, room = await table(players)
    await do(ana, "roll")
    failure = await failure_of(ana, "peek", "king")
    assert await failure_of(ana, "peek", "queen") == failure

    entry, _ = logged(studio, failure=failure)
    assert (entry["user"], entry["rule"], entry["error"]) == (ana.user, "peek", "KeyError")
    console = ConsoleApi(http, studio.gateways[0])
    [listed] = await console.read("failures", text=f"It said (error {failure.upper()})")
    assert (listed["room"], listed["user"]) == (f"dice:{room['code']}", ana.user)
    for text in (json.dumps(listed), *(each.log() for each in studio.services)):
        assert SECRET not in text and "king" not in text.replace("taking", "")

    assert (await salas("admin", "failures", room["code"], **servers_of)).startswith(f"{failure}\t")
    printed = await replay(f" {failure.upper()} ", "--test", cwd=project, **servers_of)
    (project / "test_it.py").write_text(printed.stdout)
    assert f"KeyError: '{SECRET} king'" in (report := run_pytest(project)) and "1 failed" in report

    (project / "saved.json").write_text(json.dumps(await console.read("failure", id=failure)))
    shown = await replay("saved.json", cwd=project)
    assert shown.returncode == 1 and 'Ana sends peek "king"' in shown.stdout and "KeyError" in shown.stdout
    actions = await console.read("actions")
    assert [each["action"] for each in actions if each["target"] == failure] == ["read failure"] * 2

    edit(project / "dice.py", '{"ace": 1}[f"{SECRET} {card}"]', "card")
    assert "1 passed" in run_pytest(project)
    assert "do not fail here" in (await replay("saved.json", cwd=project)).stdout


@pytest.mark.parametrize(
    ("event", "advice"),
    [
        ("hurry", "a turn with a limit needs `on_timeout`, or a bot to move for a late player"),
        ("misname", "the game has no timer named …"),
    ],
)
async def test_the_log_has_the_advice_and_nothing_that_the_game_put_into_it(players, studio, event, advice):
    ana, _, _ = await table(players)
    [entry] = logged(studio, failure=await failure_of(ana, event))
    assert entry["message"] == advice


async def test_a_rule_that_hangs_is_replayed_with_a_limit(players, project, servers_of):
    ana, _, _ = await table(players)
    shown = await replay(await failure_of(ana, "hang"), cwd=project, **servers_of)
    assert shown.returncode == 1 and "in hang" in shown.stdout and "ran for too long" in shown.stdout


async def test_a_rule_that_only_takes_too_long_makes_a_failing_test(players, project, servers_of):
    ana, _, _ = await table(players)
    printed = await replay(await failure_of(ana, "overrun"), "--test", cwd=project, **servers_of)
    (project / "test_it.py").write_text(printed.stdout)
    assert "1 failed" in run_pytest(project)


async def test_a_slow_room_is_logged_with_its_rule_and_the_time(players, studio):
    ana, _, room = await table(players)

    async def rules_logged():
        await do(ana, "dawdle")
        entries = logged(studio, cause="slow_room", room=f"dice:{room['code']}")
        return {(each["rule"], each["seconds"] >= 0.05) for each in entries}

    await eventually(rules_logged, {("dawdle", True)})


async def test_erasing_anyone_in_the_room_erases_the_failure(players, backend, project, servers_of):
    (ana, ben, _), (cai, _, _) = await asyncio.gather(table(players), table(players))
    erased, kept = await failure_of(ana, "hurry"), await failure_of(cai, "hurry")
    assert (await backend.call("DELETE", f"users/sub:{quote(ben.subject, safe='')}"))[0] < 300
    assert "no failure has that id" in (await replay(erased, "--json", cwd=project, **servers_of)).stderr
    assert (await replay(kept, "--json", cwd=project, **servers_of)).returncode == 0


@pytest.mark.parametrize(
    ("what", "message"),
    [("nonsense", "is no file"), ("0123456789", "SALAS_REDIS_URL"), ("pytest.ini", "not a recording")],
)
async def test_what_cannot_be_replayed_is_named(project, what, message):
    refused = await replay(what, cwd=project)
    assert refused.returncode == 1 and message in refused.stderr and "Traceback" not in refused.stderr


@pytest.mark.parametrize(("most", "size", "kept"), [(3, 1, 3), (100, 400, 2), (100, 1001, 0)])
async def test_the_oldest_make_way(monkeypatch, most, size, kept):
    monkeypatch.setattr(failures, "MAX_FAILURES", most)
    monkeypatch.setattr(failures, "MAX_BYTES", 1000)
    store = Store(FakeAsyncRedis(), Keys("salas"), url="")
    for name in "abcde":
        await Failures(store).add([Failure(Summary(name, 0, "", "", "", ""), [], bytes(size))])
    assert [each.id for each in await Failures(store).latest(10)] == [*"edcba"[:kept]]
    assert len(await store.client.keys("salas:{failures}:*")) == kept
