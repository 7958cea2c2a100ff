"""A seat belongs to its user, on any client, for as long as its game chooses."""

import asyncio
import signal
from functools import partial

import pytest

from salas_cli.launcher import Deployment, start_servers
from tests.backend.steps import (
    KEYS,
    Backend,
    auth_of,
    mark,
    play_noughts,
    resume,
    rooms_of,
    settings_for,
    sign_in,
    subjects,
)
from tests.conftest import EXAMPLES
from tests.features.steps import Api, known
from tests.support import pica
from tests.support.library import Library
from tests.support.observe import eventually


async def test_a_user_takes_their_seat_to_another_device(players):
    first, second = subjects(2)
    laptop, ben = await sign_in(players.stock, first, recovery=True), await sign_in(players.stock, second)
    room = {"game": "pica", "code": await pica.start(laptop, ben)}
    phone = await sign_in(players.python, first, views=False)
    assert await rooms_of(phone) == [room | {"phase": "playing"}]
    view = await resume(phone, {"game": "Pica", "code": f" {room['code'].lower()}"})
    assert (view["you"], view["state"]["secrets"]) == (laptop.id, [pica.HOST_SECRET, None])
    await laptop.expect("salas:displaced")
    await laptop.disconnected()
    assert not (await laptop.reconnect()).recovered
    await pica.finish(phone, ben)
    assert "result" not in [event.name for event in laptop.history]


async def test_nobody_else_can_take_it(players, backend, clients, embedded):
    room = await backend.create(*subjects(2))
    stranger = await sign_in(players.stock, *subjects(1))
    for code, cause in ((room["code"], "no_seat"), ("ZZZZZZ", "no_room")):
        stranger.emit("salas:resume", room | {"code": code})
        assert (await stranger.expect("salas:error"))["code"] == cause
    host, guest = await clients.on(embedded).many(2)
    guest.emit("salas:resume", {"game": "pica", "code": await pica.create(host)})
    await guest.expect("error", "No tienes un lugar en esta sala")
    assert await rooms_of(host) == []


@pytest.mark.parametrize("kind", ["python", "ws"])
async def test_a_client_with_no_recovery_outlives_its_gateway(deploy, servers, clients, kind):
    deployment = await deploy(servers, gateway=2)
    (dying, other), connect = deployment.gateways, getattr(clients, kind)
    auth = {"key": "the key of Ana's devices", "resume": True}
    ana, ben = await connect(dying.url, auth=auth), await clients.stock(other.url)
    await ana.expect("salas:hello")
    await pica.start(ana, ben)
    await dying.kill()
    again = await connect(other.url, auth=auth)
    await resume(again, *await rooms_of(again))
    await pica.finish(again, ben)


@pytest.mark.parametrize("will_resume", [True, False])
async def test_only_a_client_that_says_it_will_resume_is_away_when_it_drops(clients, embedded, will_resume):
    players = clients.on(embedded)
    ana, ben = await known(players, "Ana", resume=will_resume), await players.stock()
    await pica.start(ana, ben)
    await ana.drop()

    async def absences():
        ben.emit("salas:view")
        return [player["away"] for player in (await ben.until("salas:view"))["players"]]

    await eventually(absences, [True, False] if will_resume else [False])


async def test_one_connection_goes_from_room_to_room_and_only_leaving_gives_a_seat_up(
    players, backend, receiver
):
    name, *rivals = subjects(4)
    rooms = [await backend.create(name, rival) for rival in rivals]
    ana = await sign_in(players.stock, name)
    for room in rooms:
        await resume(ana, room)
        await mark(ana, 4)
    await pica.create(ana)
    assert (await resume(ana, rooms[0]))["state"]["board"][4] == ana.user
    ana.emit("salas:leave")
    (result,) = await receiver.wait_for(rooms[0], "match.finished")
    assert result["reason"] == "forfeit"
    await resume(ana, rooms[1])
    await ana.disconnect()
    held = await rooms_of(await sign_in(players.ws, name))
    assert held == [room | {"phase": "playing"} for room in (rooms[2], rooms[1])]


async def test_a_turns_clock_runs_with_nobody_connected(backend, receiver):
    first, second = subjects(2)
    room = await backend.create(first, second, days=0.3 / 86_400)
    (result,) = await receiver.wait_for(room, "match.finished")
    assert (result["reason"], [player["rank"] for player in result["players"]]) == ("timeout", [2, 1])


@pytest.mark.parametrize("form", ["cluster", "up"])
async def test_a_correspondence_game_goes_on_after_every_process_was_stopped(
    launcher, form, clients, http, receiver, tmp_path
):
    servers = await start_servers(launcher) if form == "cluster" else None
    deployment = Deployment(
        launcher, **settings_for(receiver), data_dir=tmp_path, **(servers.urls if servers else {})
    )
    await (deployment.start() if servers else deployment.add("up"))
    backend, players, names = Backend(http, deployment), clients.on(deployment), subjects(2)
    finished, room = await backend.create(*names), await backend.create(*names)

    async def both_resume(room):
        pair = [await sign_in(players.stock, name) for name in names]
        for player in pair:
            await resume(player, room)
        return pair

    await play_noughts(*(pair := await both_resume(finished)))
    await Api(http, deployment).matches_of(pair[0])
    await play_noughts(*await both_resume(room), squares=(0, 3))
    if servers:
        await deployment.stop()
        await servers.redis.restart()
        await servers.rabbitmq.restart()
    else:
        deployment.services[0].signal(signal.SIGINT)
        assert await deployment.services[0].wait() == 0
    for service in deployment.services:
        service.spawn()
    for service in deployment.services:
        await service.wait_ready()

    ana, ben = await both_resume(room)
    assert room | {"phase": "playing"} in await rooms_of(ben)
    await play_noughts(ana, ben, squares=(1, 4, 2))
    await receiver.wait_for(room, "match.finished")
    await Api(http, deployment).matches_of(ana, 2)
    await deployment.kill()
    for server in (servers.redis, servers.rabbitmq) if servers else ():
        await server.kill()


async def test_a_match_whose_end_a_restore_takes_back_is_counted_once(launcher, clients, http, tmp_path):
    deployment = Deployment(launcher, **KEYS, game=EXAMPLES, data_dir=tmp_path, drain_seconds=0)
    up, api, snapshot = await deployment.add("up"), Api(http, deployment), tmp_path / "rooms.sqlite"
    backend, names = Backend(http, deployment), subjects(2)

    async def play(room):
        pair = [await sign_in(clients.on(deployment).stock, name) for name in names]
        for player in pair:
            await resume(player, room)
        await play_noughts(*pair)
        return pair[0]

    room = await backend.create(*names)
    await up.stop()
    before_the_first_move = snapshot.read_bytes()
    for matches in (2, 3):
        snapshot.write_bytes(before_the_first_move)
        await up.start()
        await play(room)
        # Matches are recorded in order, so this one shows that the other has been dealt with.
        last = await play(await backend.create(*names))
        await api.matches_of(last, matches)
        await up.stop()


async def test_a_user_who_resumes_outlasts_the_operators_away_time(deploy, servers, clients):
    players = clients.on(await deploy(servers, away_seconds=1))
    ana, ben = await known(players, "Ana", resume=True), await known(players, "Ben", recovery=True)
    code = await pica.create(ana)
    await pica.create(ben)
    await ana.drop()
    await ben.drop()
    # Ben dropped later, so the end of his seat shows that the away time has passed for both.
    await eventually(partial(rooms_of, await known(players, "Ben", ben.key)), [])
    again = await known(players, "Ana", ana.key, resume=True)
    assert (await resume(again, {"game": "pica", "code": code}))["phase"] == "waiting"


async def test_a_user_with_very_many_seats_can_list_them_all(players, backend, studio):
    subject, rival = subjects(2)
    codes = set()
    for _ in range(11):
        rooms = await asyncio.gather(*(backend.create(subject, rival) for _ in range(50)))
        codes |= {room["code"] for room in rooms}
    async with Library() as library:
        listed = await library.connect(studio.urls[0], **auth_of(subject)).call("rooms")
    assert sorted(room["code"] for room in listed) == sorted(codes)

    player = await sign_in(players.stock, subject)
    player.emit("salas:rooms", {"cursor": "made up"})
    assert (await player.expect("salas:error"))["code"] == "bad_payload"
