"""Balances, tasks, a room's end, invitations and seasons, on real processes and PostgreSQL."""

import asyncio
import sys
from functools import partial
from pathlib import Path
from urllib.parse import quote

import psutil
import pytest

from salas_cli.launcher import Process, environment, free_port, start_redis
from tests.backend.steps import KEYS, Backend, path_of, play_noughts, resume, settings_for, sign_in, subjects
from tests.chaos.redis_topologies import command
from tests.conftest import EXAMPLES, new_database
from tests.support import bank
from tests.support.observe import eventually, metric
from tests.support.rollback import restore, save

KNOCKOUT = Path(__file__).parents[2] / "examples" / "backend" / "knockout.py"


@pytest.fixture(scope="module")
async def redis(launcher):
    server = await start_redis(launcher)
    yield server
    await server.kill()


@pytest.fixture(scope="module")
async def studio(deploy_for_module, servers, receiver, postgres, redis):
    settings = settings_for(receiver) | {"game": [*EXAMPLES, bank.__file__], "rate_limits": "on"}
    return await deploy_for_module(
        servers, gateway=2, redis_url=redis.url, database_url=await new_database(postgres), **settings
    )


@pytest.fixture
def connect(players):
    return partial(sign_in, partial(players.ws, namespace="/bank"))


def user_path(subject, rest=""):
    return f"users/sub:{quote(subject, safe='')}{rest}"


async def credit(backend, subject, amount, **options):
    return await backend.call(
        "POST", user_path(subject, "/balances"), {"asset": " Chips", "amount": amount}, **options
    )


async def chips(backend, *names):
    return [
        (await backend.call("GET", user_path(name, "/balances")))[1]["items"].get("chips") for name in names
    ]


async def act(player, what, amount=0, **more):
    player.emit("act", {"what": what, "amount": amount, **more}, ack=True)
    assert await player.until("(ack)") is None


async def table(backend, connect, deposit=0):
    room = await backend.create(*(names := subjects(2)), game="bank")
    for player, name in zip(pair := [await connect(name) for name in names], names, strict=True):
        await resume(player, room)
        if deposit:
            await credit(backend, name, 100)
            await act(player, "deposit", deposit)
            await player.until("deposited", {"by": player.user, "amount": deposit})
    return room, names, pair


async def test_a_credit_counts_once_and_the_ledger_explains_it(backend, connect):
    [ana] = subjects(1)
    answers = await asyncio.gather(*(credit(backend, ana, "100", key="gift") for _ in range(4)))
    assert answers == [(200, {"items": {"chips": 100}})] * 4
    for amount, key, status in [
        (5, "gift", 422),
        (-101, "buy", 409),
        (0, "", 400),
        (1.5, "", 400),
        (2**53 - 1, "", 409),
        (-40, "buy", 200),
    ]:
        assert (await credit(backend, ana, amount, key=key))[0] == status
    first = (await backend.call("GET", user_path(ana, "/ledger?limit=1")))[1]
    second = (await backend.call("GET", user_path(ana, f"/ledger?cursor={first['next']}")))[1]
    assert [(each["amount"], each["balance"]) for each in first["items"] + second["items"]] == [
        (-40, 60),
        (100, 100),
    ]
    (player := await connect(ana)).emit("salas:balances")
    assert await player.until("salas:balances") == {"items": {"chips": 60}}


async def test_a_closed_table_pays_out_and_tells_the_game_and_the_backend(backend, connect, receiver):
    room, names, (ana, ben) = await table(backend, connect, deposit=50)
    await act(ana, "deposit", 51)
    assert (await ana.until("salas:error"))["code"] == "insufficient_funds"
    await act(ana, "pay", 30)
    await act(ben, "win", 10)
    await backend.call("DELETE", path_of(room))
    assert await ana.until("closing") == "backend"
    await eventually(lambda: chips(backend, *names), [90, 110])
    assert await receiver.wait_for(room, "room.closed") == [room | {"reason": "backend", "metadata": None}]


async def test_a_cash_out_is_not_paid_twice_after_a_rollback(backend, connect, redis):
    room, names, (ana, ben) = await table(backend, connect, deposit=50)
    await act(ben, "pay", 20, target=ana.user)
    saved = await save(redis)
    await act(ana, "withdraw")
    await eventually(lambda: chips(backend, *names), [120, 50])
    await restore(redis, saved)
    action = {"event": "act", "payload": {"what": "withdraw", "player": ana.user}}
    assert (await backend.call("POST", f"{path_of(room)}/events", action))[0] in (204, 404)
    await eventually(lambda: backend.read(room), 404)
    assert await chips(backend, *names) == [120, 80]


@pytest.mark.parametrize("lost", [pytest.param("the room", marks=pytest.mark.long), "everything"])
async def test_deposits_in_a_room_that_redis_has_lost_come_back(backend, connect, redis, lost):
    room, names, _ = await table(backend, connect, deposit=50)
    keys = await command(redis, "KEYS", f"*:room:bank:{room['code']}" if lost == "the room" else "*")
    await command(redis, "DEL", *keys)
    await eventually(lambda: chips(backend, *names), [100, 100], timeout=45)


@pytest.mark.parametrize(
    ("how", "cause", "attempts"), [("hang", "timeout", 2), ("crash", "crash", 3), ("raise", "exception", 3)]
)
async def test_a_bad_task_costs_only_itself(backend, connect, studio, tmp_path, how, cause, attempts):
    _, _, (ana, _) = await table(backend, connect)
    await act(ana, "start", job={"how": how, "diary": str(diary := tmp_path / "diary")})
    assert (await ana.until("failed"))["cause"] == cause
    await act(ana, "start")
    assert await ana.until("done") == 1
    assert len(diary.read_text().splitlines()) == attempts
    assert "a task failed" in (log := studio.of("rooms")[0].log()) and "the secret" not in log


async def test_a_user_who_is_erased_as_their_table_closes_keeps_nothing(backend, connect):
    room, names, _ = await table(backend, connect, deposit=50)
    await backend.call("DELETE", path_of(room))
    await backend.call("DELETE", user_path(names[0]))
    await eventually(lambda: chips(backend, *names), [None, 100])


async def test_one_rooms_tasks_leave_slots_for_the_others(backend, connect):
    (room, _, (ana, _)), (_, _, (ben, _)) = [await table(backend, connect) for _ in range(2)]
    for _ in range(20):
        await act(ana, "start", job={"seconds": 50})
    await act(ben, "start")
    await ben.until("done")
    for number in range(20):
        await act(ana, "stop", job={"key": str(number)})
    await backend.call("DELETE", path_of(room))


async def test_a_stopped_task_is_interrupted(backend, connect, tmp_path):
    _, _, (ana, _) = await table(backend, connect)
    (diary := tmp_path / "diary").touch()
    await act(ana, "start", job={"seconds": 50, "key": "k", "diary": str(diary)})
    await eventually(lambda: bool(diary.read_text()))
    await act(ana, "stop", job={"key": "k"})
    await eventually(lambda: psutil.pid_exists(int(diary.read_text().split()[1])), False)


async def test_tasks_wait_for_their_own_service_and_outlive_it(deploy, servers, http, clients, tmp_path):
    deployment = await deploy(servers, **KEYS, game=bank.__file__, task_slots=0)
    connect = partial(sign_in, partial(clients.on(deployment).ws, namespace="/bank"))
    _, _, (ana, _) = await table(Backend(http, deployment), connect)
    (diary := tmp_path / "diary").touch()
    await act(ana, "start", job={"seconds": 2, "diary": str(diary)})
    await eventually(lambda: metric(deployment, "salas_task_backlog"), 1)
    first = await deployment.add("tasks", task_slots=1)
    await eventually(lambda: bool(diary.read_text()))
    await first.kill()
    await deployment.add("tasks", task_slots=1)
    await ana.until("done")
    assert len({line.split()[0] for line in diary.read_text().splitlines()}) == 1
    assert (await ana.view())["state"]["outcomes"] == [0]


async def test_a_room_closes_and_pays_out_though_its_hook_hangs(deploy, http, clients, receiver):
    deployment = await deploy(
        **settings_for(receiver) | {"game": bank.__file__, "game_settings": "bank.on_close=hang"}
    )
    backend, connect = (
        Backend(http, deployment),
        partial(sign_in, partial(clients.on(deployment).ws, namespace="/bank")),
    )
    room, names, _ = await table(backend, connect, deposit=50)
    assert (await backend.call("DELETE", path_of(room)))[0] == 204
    await eventually(lambda: chips(backend, *names), [100, 100])
    await receiver.wait_for(room, "room.closed")


async def test_a_backend_lists_its_rooms_with_their_modes_and_metadata(backend, receiver):
    body = {"game": "bank", "seats": [{"subject": "a"}], "mode": "BLITZ ", "start": "Present"}
    rooms = [(await backend.call("POST", "rooms", body | {"metadata": {"n": n}}))[1] for n in range(7)]
    listed, cursor = {}, ""
    while cursor is not None:
        page = (await backend.call("GET", f"rooms?game=Bank&limit=2&cursor={cursor}"))[1]
        assert listed.keys().isdisjoint(each["code"] for each in page["items"])
        listed, cursor = listed | {each["code"]: each for each in page["items"]}, page["next"]
    assert [(listed[r["code"]]["mode"], listed[r["code"]]["metadata"]) for r in rooms] == [
        ("blitz", {"n": n}) for n in range(7)
    ]
    for bad in ({"mode": "bullet"}, {"start": "soon"}, {"metadata": "x" * 3000}):
        assert (await backend.call("POST", "rooms", body | bad))[0] == 400
    await backend.call("DELETE", path_of(rooms[3]))
    for kind in ("room.closed", "room.notification"):
        assert (await receiver.wait_for(rooms[3], kind))[0]["metadata"] == {"n": 3}


async def test_an_event_reaches_each_connection_of_its_user_once(backend, connect):
    ana, ben = subjects(2)
    plain, wrapped, other = await connect(ana), await connect(ana, notices=True), await connect(ben)
    for subject, event, key in [(ana, "gift", "k"), (ana, "gift", "k"), (ana, "last", ""), (ben, "last", "")]:
        assert (
            await backend.call(
                "POST", user_path(subject, "/events"), {"event": event, "payload": [1]}, key=key
            )
        )[0] == 204
    for event in ("gift", "last"):
        await plain.expect(event, [1])
        await wrapped.expect("salas:notice", {"event": event, "payload": [1]})
    await other.expect("last")
    assert (await backend.call("POST", user_path(ana, "/events"), {"event": "salas:left"}))[0] == 400


async def invite(player, other, **more):
    player.emit("salas:invite", {"user": other.user, **more}, ack=True)
    return await player.until("(ack)")


async def test_an_invitation_is_heard_at_once_and_on_the_next_visit(connect):
    ana, ben = await connect((names := subjects(2))[0], name="Ana", views=True), await connect(names[1])
    await invite(ana, ben, mode="blitz")
    invitation = await ben.until("salas:invited")
    assert invitation == {
        "game": "bank",
        "code": invitation["code"],
        "mode": "blitz",
        "from": ana.user,
        "name": "Ana",
    }
    later = await connect(names[1])
    await later.until("salas:invited", invitation)
    assert (await resume(later, invitation))["state"]["mode"] == "blitz"
    await ana.until("seated")


async def test_invitations_cannot_be_used_to_pester(connect):
    ana, ben, cai, dee = [await connect(name, codes=True) for name in subjects(4)]
    assert [(await invite(ana, cai) or {}).get("code") for _ in range(4)] == [None] * 3 + ["invitation_rate"]
    await invite(ana, ben)
    invitation = await ben.until("salas:invited")
    await invite(ana, dee)
    ben.emit("salas:decline", invitation, ack=True)
    await ben.until("(ack)")
    assert (await invite(ana, ben))["code"] == "invitation_rate"
    assert [await invite(ben, ana), await invite(ana, ben)] == [None, None]


async def test_seasons_and_a_users_data(backend, players, http, studio):
    async def leaders(query=""):
        async with http.get(f"{studio.urls[0]}/api/leaderboard?game=noughts{query}") as response:
            return (
                [(each["user"], each["won"]) for each in (await response.json())["items"]]
                if response.ok
                else response.status
            )

    async def begin(name):
        return (await backend.call("POST", "seasons", {"game": "noughts", "name": name}))[0]

    async def play(winner, loser):
        room = await backend.create(names[pair.index(winner)], names[pair.index(loser)])
        for player in pair:
            await resume(player, room)
        await play_noughts(winner, loser)
        await eventually(leaders, [(winner.user, 1), (loser.user, 0)])

    names = subjects(2)
    ana, ben = pair = [await sign_in(players.ws, name) for name in names]
    assert [await begin("Año 1"), await begin(" AÑO  1")] == [201, 201]
    await play(ana, ben)
    assert [await begin(2), await begin("año 1"), await begin("All"), await begin(" ")] == [
        201,
        409,
        409,
        400,
    ]
    assert await leaders() == []
    await play(ben, ana)
    assert await leaders("&season=a%C3%B1o+1") == [(ana.user, 1), (ben.user, 0)]
    assert (sorted(await leaders("&season=all")), await leaders("&season=3")) == (
        sorted([(ana.user, 1), (ben.user, 1)]),
        404,
    )

    await credit(backend, names[0], 7)
    data = (await backend.call("GET", user_path(names[0])))[1]
    assert [len(data[part]) for part in ("matches", "seasons", "ledger", "rooms")] == [2, 2, 1, 2]
    assert (data["balances"], data["record"]["games"]["noughts"]["played"]) == ({"chips": 7}, 2)
    await backend.call("DELETE", user_path(names[0]))
    data = (await backend.call("GET", user_path(names[0])))[1]
    assert not any(data[part] for part in ("matches", "seasons", "ledger", "balances", "record"))
    assert await leaders("&season=a%C3%B1o+1") == [(ben.user, 0)]


async def test_the_example_backend_runs_a_knockout_of_eight_with_a_no_show(launcher, deploy, clients):
    assert len(KNOCKOUT.read_text().splitlines()) < 100
    names, port = ["ana", "ben", "cai", "dee", "eva", "fay", "gus", "hal"], free_port()
    deployment = await deploy(**KEYS, webhook_url=f"http://127.0.0.1:{port}/webhook", game=EXAMPLES)

    async def take_part(player):
        """Whoever begins takes the top row."""
        while event := await player.next(60):
            if event.name == "your-match":
                player.emit("salas:resume", event.data)
            elif (
                event.name == "salas:view" and (state := event.data["state"]) and state["turn"] == player.user
            ):
                row = 0 if event.data["players"][0]["id"] == player.user else 3
                player.emit("mark", state["board"].index(None, row))

    present = [await sign_in(clients.on(deployment).ws, name, views=True) for name in names[1:]]
    playing = asyncio.gather(*map(take_part, present))
    env, program = (
        environment(KEYS) | {"SALAS_URL": deployment.urls[0]},
        [sys.executable, KNOCKOUT, str(port), "3", *names],
    )
    example = await launcher.start(
        Process("knockout", program, launcher.new_folder("knockout"), env=env, ready_text="Round")
    )
    try:
        await eventually(lambda: "Champion" in example.log(), timeout=60)
    finally:
        playing.cancel()
    assert example.log().splitlines()[1:] == [
        "No-show: ana",
        "Round: ben cai eva gus",
        "Round: ben eva",
        "Champion: ben",
    ]
