"""Connection state recovery, through another gateway than the one that was left."""

import pytest
from redis.asyncio import Redis

from tests.recovery.steps import BROWSER, RECOVERY, expect_first_guess, pair, until_away
from tests.support import battlecards, pica
from tests.support.stock import POLLING, UPGRADE, WEBSOCKET


@pytest.fixture
def players(clients, cluster):
    return clients.on(cluster)


@pytest.fixture
async def redis(servers):
    async with Redis.from_url(servers.redis.url) as redis:
        yield redis


async def room_key(redis, cluster, code):
    [key] = await redis.keys(f"{cluster.settings['prefix']}:*:room:battlecards:{code}")
    return key


async def returning(players, pid, offset):
    return await players.stock(auth={"recovery": True, "pid": pid, "offset": offset})


async def assert_has_no_seat(client):
    """Were it seated, its view would come before the answer to its leave."""
    client.emit("salas:view")
    client.emit("salas:leave")
    await client.expect("salas:left")


@pytest.mark.parametrize("transports", [WEBSOCKET, POLLING, UPGRADE], ids=["websocket", "polling", "upgrade"])
async def test_a_browser_comes_back_as_itself_and_gets_exactly_what_it_missed(players, cluster, transports):
    host, guest = [await players.stock(transports=transports, **BROWSER) for _ in range(2)]
    await battlecards.seat(host, guest)
    await battlecards.relay(host, guest, "seen")
    before = guest.id
    await guest.drop()
    host.burst([("game_event", n) for n in range(50)])
    await host.view()

    await guest.reconnect(cluster.urls[0])
    assert (guest.id, guest.recovered) == (before, True)
    for n in range(50):
        await guest.expect("game_event", n)
    await guest.view()
    await battlecards.relay(guest, host, "back")


async def test_a_replay_of_many_pages_is_whole_and_live_events_follow_it(players):
    host, guest = await pair(players)
    await battlecards.seat(host, guest)
    await guest.drop()
    for n in range(20):
        host.emit("game_event", [n, "x" * 50_000])
        await host.view()
    host.burst([("game_event", [n]) for n in range(20, 200)])
    assert (await guest.reconnect()).recovered
    assert [(await guest.expect("game_event"))[0] for _ in range(200)] == list(range(200))
    await guest.view()


async def test_every_offset_resumes_from_just_after_its_event(players):
    """Most are in the middle of a commit, and the first is that of `salas:entering`."""
    host, guest = await pair(players)
    await pica.start(host, guest)
    host.emit("guess", "5867")
    await guest.until("turn", {"yourTurn": True})
    history = list(guest.history)
    assert history[0].name == "salas:entering" and len(history) == 8

    for seen, event in enumerate(history, start=1):
        again = await returning(players, guest.pid, event.offset)
        assert again.id == guest.id
        for missed in history[seen:]:
            assert await again.next() == missed
    await again.view()


async def test_the_old_connection_may_still_be_half_open(players, cluster):
    host, guest = await pair(players)
    await pica.start(host, guest)
    await guest.drop(half_open=True)
    host.emit("guess", "5867")
    assert (await guest.reconnect(cluster.urls[0])).recovered
    await expect_first_guess(host, guest)


async def test_the_displaced_connection_is_told_and_its_end_changes_nothing(players):
    host, old = await pair(players)
    await battlecards.seat(host, old)
    new = await returning(players, old.pid, old.offset)
    await old.expect_bare("salas:displaced")
    assert await old.disconnected() == "transport close"
    await battlecards.relay(host, new, "still here")
    assert [player["away"] for player in (await host.view())["players"]] == [False, False]


async def test_a_drop_on_the_way_into_another_room_resumes_there(players):
    host, mover = await pair(players)
    await pica.create(mover)
    code = await pica.create(host)
    mover.emit("unirseSala", code)
    await pica.expect_seated(host, mover, code)
    entering = [event for event in mover.history if event.name == "salas:entering"][-1]

    again = await returning(players, mover.pid, entering.offset)
    await again.expect("info", "Conectado como Jugador 2")
    await again.expect("salaLista")
    assert (again.id, (await again.view())["code"]) == (mover.id, code)


async def test_a_drop_on_the_way_into_a_room_that_refuses_resumes_in_the_old_one(players):
    mover = await players.stock(**RECOVERY)
    code = await pica.create(mover)
    mover.emit("unirseSala", "NOROOM")
    await mover.expect("error", "Sala no encontrada")
    again = await returning(players, mover.pid, mover.history[-2].offset)
    assert (again.id, (await again.view())["code"]) == (mover.id, code)


async def test_a_refusal_is_not_taken_for_an_offset(players):
    host, guest = await pair(players)
    await pica.start(host, guest)
    guest.emit("guess", "1234")
    await guest.expect("error", "No es tu turno")
    await guest.drop()
    assert (await guest.reconnect()).recovered
    await guest.view()


async def test_a_code_an_id_or_an_offset_gives_nobody_a_seat(players):
    host, guest = await pair(players)
    code = await pica.start(host, guest)
    outsider = await players.stock(**RECOVERY)
    await pica.create(outsider)
    attempts = [
        *[(pid, guest.offset) for pid in (guest.id, code, outsider.pid, guest.pid[:-1])],
        *[(guest.pid, offset) for offset in (None, 7, "", code, "A.1.1", "x" * 5000, outsider.offset)],
        (guest.pid, f"{guest.offset.split('.')[0]}.0.0"),  # Before it joined.
    ]
    for pid, offset in attempts:
        stranger = await returning(players, pid, offset)
        assert stranger.id not in (host.id, guest.id, outsider.id) and stranger.pid != pid
        await assert_has_no_seat(stranger)
    await pica.finish(host, guest)


async def test_an_opponents_offset_replays_only_ones_own_events(players):
    host, guest = await pair(players)
    await pica.seat(host, guest)
    start = host.offset
    await pica.choose(host, pica.HOST_SECRET)
    assert pica.HOST_SECRET in (await host.view())["state"]["secrets"]
    again = await returning(players, guest.pid, start)
    assert (await again.view())["state"]["secrets"] == [None, None]


async def test_leaving_on_purpose_cannot_be_undone(players):
    host, guest = await pair(players)
    await battlecards.seat(host, guest)
    await guest.disconnect()
    await host.expect_bare("player_left")
    assert not (await guest.reconnect()).recovered
    await assert_has_no_seat(guest)


async def test_a_log_with_a_hole_recovers_nothing_rather_than_a_part(players, cluster, redis):
    host, guest = await pair(players)
    code = await battlecards.seat(host, guest)
    await guest.drop()
    for n in range(3):
        host.emit("game_event", n)
        await host.view()
    assert await redis.hdel(await room_key(redis, cluster, code), int(guest.offset.split(".")[1]) + 1)
    assert not (await guest.reconnect()).recovered
    await assert_has_no_seat(guest)
    await host.expect_bare("player_left")


async def test_a_history_that_a_failover_rewrote_is_not_passed_off_as_the_same(players, cluster, redis):
    host, guest = await pair(players)
    key = await room_key(redis, cluster, await battlecards.seat(host, guest))
    lagging_replica = await redis.dump(key)
    await battlecards.relay(host, guest, "seen, and then lost by Redis")
    await redis.restore(key, 60_000, lagging_replica, replace=True)

    host.burst([("game_event", n) for n in range(3)])
    for player in (host, guest):
        await player.expect("salas:rollback")
        await player.until("salas:view")
    guest.emit("game_event", "play goes on")
    assert await host.until("game_event") == "play goes on"


async def test_a_room_whose_host_is_away_is_not_offered_until_the_host_is_back(clients, up):
    players = clients.on(await up())
    host, seeker = await pair(players)
    code = await pica.create(host, publica=True)
    spectator = await players.stock()
    spectator.emit("salas:watch", {"game": "pica", "code": code})
    await spectator.expect("salas:view")
    await host.drop()
    await until_away(spectator, True)
    seeker.emit("buscarSala")
    await seeker.expect("info", "No hay salas públicas disponibles")

    await host.reconnect()
    seeker.emit("buscarSala")
    await pica.expect_seated(host, seeker, code)


async def test_a_seat_is_kept_for_the_away_time_and_no_longer(clients, up):
    host, guest = await pair(clients.on(await up(away_seconds=1)))
    await battlecards.seat(host, guest)
    await battlecards.relay(host, guest, "last seen")
    await guest.drop()
    await host.expect_bare("player_left")
    assert host.history[-1].at - guest.history[-1].at > 0.99
    assert not (await guest.reconnect()).recovered
    await assert_has_no_seat(guest)


async def test_a_client_without_recovery_gets_no_offsets_and_leaves_when_it_drops(players):
    host, guest = await players.many(2)
    await battlecards.seat(host, guest)
    await battlecards.relay(host, guest, "no argument follows")
    assert guest.pid is None
    await guest.drop()
    await host.expect_bare("player_left")
