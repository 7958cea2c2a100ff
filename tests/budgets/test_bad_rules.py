"""A rule that hangs, crashes or raises costs its own room, and is named."""

import signal

import psutil
import pytest

from tests.budgets.steps import expect_closed, expect_refusal, logged, move, room_of_two
from tests.support import pica, trouble
from tests.support.observe import alive, eventually, metric

TIMEOUTS = ["loop", "two seconds", "sleep", "regex", "power", "loop in C", "swallow", "block the signal"]
CRASHES = ["sys.exit", "os._exit", "segfault", "memory"]


@pytest.mark.parametrize(
    ("how", "cause"), [*((how, "timeout") for how in TIMEOUTS), *((how, "crash") for how in CRASHES)]
)
async def test_a_rule_that_fails_is_refused_and_named_and_its_match_goes_on(players, server, how, cause):
    host, _, code = await room_of_two(players)
    before = await metric(server, "salas_rule_failures_total", game="trouble", cause=cause)
    host.emit("move")
    host.emit("misbehave", how)
    host.emit("move")
    await host.expect("moved", 1)
    assert (await host.expect("salas:error"))["code"] == "rule_error"
    await host.expect("moved", 2)
    assert logged(server, f"trouble:{code}", "rule='misbehave'", f"cause='{cause}'")
    assert await metric(server, "salas_rule_failures_total", game="trouble", cause=cause) == before + 1


async def test_the_log_shows_where_a_rule_was_stuck(players, server):
    host, _, _ = await room_of_two(players)
    host.emit("misbehave", "regex")
    await expect_refusal(host, "rule_error")
    assert logged(server, "trouble.py", "in backtrack")


async def test_an_exception_is_only_refused_however_often_and_can_be_logged_as_text(players, server):
    host, _, code = await room_of_two(players)
    for _ in range(5):
        host.emit("misbehave", "raise")
        await expect_refusal(host, "rule_error")
    assert await move(host) == 1
    assert logged(server, f"trouble:{code}", "rule='misbehave'", "ZeroDivisionError")


async def test_a_player_whose_moves_keep_failing_loses_the_match_and_the_room_goes_on(players):
    host, guest, _ = await room_of_two(players)
    host.emit("begin")
    for _ in range(8):
        host.emit("misbehave", "os._exit")
    await expect_closed([host], "disqualified")
    guest.emit("salas:view")
    result = (await guest.until("salas:view"))["result"]
    ranks = {place["id"]: place["rank"] for place in result["players"]}
    assert (result["reason"], ranks) == ("forfeit", {guest.id: 1, host.id: 2})
    assert await move(guest) == 1


async def test_a_move_that_leaves_no_time_for_the_views_counts_against_its_sender(deploy, clients):
    deployment = await deploy(game=trouble.__file__, rule_seconds=1)
    host, guest, _ = await room_of_two(clients.on(deployment), auth={"views": True})
    host.emit("spoil the view", "a tenth")
    for _ in range(3):
        host.emit("move", 0.95)
    await expect_closed([host], "disqualified")
    guest.emit("move")
    await guest.until("moved")


async def test_whoever_asks_for_a_view_that_fails_is_not_to_blame(players):
    host, guest, _ = await room_of_two(players)
    host.emit("spoil the view", "os._exit")
    host.emit("move")
    await guest.until("moved")
    for _ in range(3):
        guest.emit("salas:view")
        await expect_refusal(guest, "rule_error")
    await expect_closed([host, guest], "room_failed")


async def test_a_stranger_whose_entries_keep_failing_does_not_close_the_room(players):
    host, _, code = await room_of_two(players)
    stranger = await players.raw()
    for _ in range(4):
        stranger.emit("barge in", code)
        await expect_refusal(stranger, "rule_error")
    assert await move(host) == 1


@pytest.mark.parametrize("how", ["raise", "os._exit"])
async def test_a_timer_that_fails_is_tried_again_and_then_its_room_is_closed(players, server, how):
    host, guest, code = await room_of_two(players)
    host.emit("later", ["alarm", 0, how])
    await expect_closed([host, guest], "room_failed")
    lines = [line for line in server.services[0].log().splitlines() if "slow_room" not in line]
    assert sum(f"trouble:{code}' rule='alarm'" in line for line in lines) == 4


async def test_a_view_that_fails_is_named(players, server):
    host, guest, code = await room_of_two(players, auth={"views": True})
    host.emit("spoil the view", "segfault")
    for _ in range(2):
        await eventually(lambda: logged(server, f"trouble:{code}", "rule='salas:view'", "cause='crash'"))
        await move(guest)
    await expect_closed([host, guest], "room_failed")


async def test_a_failure_counts_once_though_its_commands_take_several_transactions(players):
    host, _, _ = await room_of_two(players, auth={"views": True})
    host.emit("move", 0.03)
    for event in [
        ("spoil the view", "segfault"),
        ("move", 0.03),
        ("spoil the view", ""),
        *[("move", 0.03)] * 3,
    ]:
        host.emit(*event)
    await host.until("moved", 5)
    assert await move(host) == 6


async def test_memory_that_one_room_has_leaked_costs_another_nothing(deploy, clients):
    players = clients.on(await deploy(game=trouble.__file__, rule_memory_bytes=32 << 20))
    (leaker, _, _), (host, _, _) = await room_of_two(players), await room_of_two(players)
    leaker.emit("misbehave", "leak")
    await expect_refusal(leaker, "rule_error")
    host.emit("shout", 2)
    await host.expect("shouted")


async def test_an_entry_rule_that_hangs_opens_no_room(players):
    client = await players.raw()
    client.emit("open", "loop")
    await expect_refusal(client, "rule_error")
    client.emit("open", ack=True)
    assert (await client.expect_ack())["success"]


async def test_a_lookup_does_not_hang_on_a_games_reader_of_codes(server, http):
    async with http.get(f"{server.urls[0]}/api/lookup?code=regex") as response:
        assert (await response.json())["items"] == []
    assert logged(server, "reading a room code ran past its budget")


async def test_a_code_that_cannot_be_read_in_time_does_not_hang_the_gateway(players, server):
    client = await players.raw()
    client.emit("enter", "regex")
    await expect_refusal(client, "rule_error")
    await client.closed()
    assert logged(server, "rule='enter'", "cause='timeout'")
    await room_of_two(players)


async def test_a_rule_may_not_send_without_bound(deploy, clients):
    # On a slow machine, making so much text would pass the budget of time first.
    deployment = await deploy(game=trouble.__file__, rule_seconds=5)
    host, guest, _ = await room_of_two(clients.on(deployment))
    host.emit("shout", 9)
    await expect_refusal(host, "room_bytes")
    host.emit("move")
    await guest.expect("moved", 1)


async def test_a_slow_rule_within_the_budget_takes_effect_once(deploy, clients):
    deployment = await deploy(game=trouble.__file__, rule_seconds=5)
    host, _, _ = await room_of_two(clients.on(deployment))
    host.emit("move", 1.3)
    await host.expect("moved", 1)
    assert await move(host) == 2
    assert await metric(deployment, "salas_slow_rooms_total") == 1


async def test_without_isolation_a_loop_is_still_interrupted(deploy, clients):
    deployment = await deploy(game=trouble.__file__, rule_isolation="off")
    host, _, _ = await room_of_two(clients.on(deployment))
    assert psutil.Process(deployment.services[0].pid).children() == []
    for how in ("regex", "sys.exit"):
        host.emit("misbehave", how)
        await expect_refusal(host, "rule_error")
    assert await move(host) == 1


async def test_with_isolation_for_all_a_built_in_game_plays_in_a_child_process(deploy, clients):
    deployment = await deploy(rule_isolation="on")
    await pica.play(*await clients.on(deployment).many(2))
    assert len(psutil.Process(deployment.services[0].pid).children()) == 1


async def test_killing_the_process_that_runs_rules_costs_no_move(players, server):
    host, _, _ = await room_of_two(players)
    for count in (1, 2, 3, 4):
        for child in psutil.Process(server.services[0].pid).children():
            child.kill()
        host.emit("move")
        await host.expect("moved", count)


@pytest.mark.parametrize(("signum", "status"), [(signal.SIGTERM, 0), (signal.SIGKILL, -signal.SIGKILL)])
async def test_a_worker_stops_with_a_rule_stuck_and_leaves_no_child(deploy, clients, signum, status):
    deployment = await deploy(game=trouble.__file__, drain_seconds=0)
    [service], (host, _, _) = deployment.services, await room_of_two(clients.on(deployment))
    host.emit("misbehave", "loop in C")
    await eventually(lambda: logged(deployment, "slow_room"))
    children = psutil.Process(service.pid).children()
    service.signal(signum)
    await eventually(lambda: alive([*children]), [])
    assert await service.wait() == status


HANGING_CODES = """
import pathlib, msgspec, salas

def new_code(random):
    while pathlib.Path(__file__).with_name("hang").exists():
        pass
    return str(random.randrange(10**6))

game = salas.Game("codes", msgspec.Struct, new_code=new_code)
game.allow_quick_match()
game.creates("open")(lambda room, player: None)
game.joins("enter")(lambda room, player: None)
game.starts(2)(lambda room: None)
"""


async def test_drawing_a_code_hangs_neither_the_gateway_nor_the_matchmaker(deploy, clients, tmp_path):
    (source := tmp_path / "codes.py").write_text(HANGING_CODES)
    deployment = await deploy(game=source, built_in_games="none", log_format="text")
    ana, ben = [await clients.on(deployment).raw(auth={"views": True}) for _ in range(2)]
    (tmp_path / "hang").touch()
    for client in (ana, ben):
        client.emit("salas:quick-match")
        await client.until("salas:queued")
    await eventually(lambda: logged(deployment, "rule='new_code'", "cause='timeout'"))
    (other := await clients.on(deployment).raw()).emit("salas:create")
    await expect_refusal(other, "rule_error")
    (tmp_path / "hang").unlink()
    assert (await ana.until("salas:view"))["code"] == (await ben.until("salas:view"))["code"]


@pytest.mark.long
async def test_a_game_that_is_not_in_use_gives_its_process_back(deploy, clients):
    deployment = await deploy(game=trouble.__file__)
    worker, (host, _, _) = (
        psutil.Process(deployment.services[0].pid),
        await room_of_two(clients.on(deployment)),
    )
    assert await move(host) == 1 and len(worker.children()) == 1
    await eventually(worker.children, [], timeout=60)
    assert await move(host) == 2
