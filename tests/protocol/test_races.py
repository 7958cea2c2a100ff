"""Many players at once, through different gateways and workers."""

import asyncio
from collections import Counter

import pytest
from redis.asyncio import Redis

from tests.support import pica
from tests.support.observe import eventually

pytestmark = pytest.mark.sample


async def first_answers(clients):
    events = await asyncio.gather(*(client.next() for client in clients))
    return Counter((event.name, event.data) for event in events)


async def test_fifty_players_race_for_one_seat_and_one_gets_it(players):
    host, *racers = await players.many(51)
    code = await pica.create(host)
    for racer in racers:
        racer.emit("unirseSala", code)
    assert await first_answers(racers) == {
        ("info", "Conectado como Jugador 2"): 1,
        ("error", "La sala ya está llena"): 49,
    }
    await host.expect("info", "Conectado como Jugador 1")
    await host.expect("salaLista")
    assert len((await host.view())["players"]) == 2


async def test_of_150_searches_for_100_rooms_exactly_100_are_seated(players, empty_lobby):
    hosts, seekers = await players.many(100), await players.many(150)
    codes = await asyncio.gather(*(pica.create(host, publica=True) for host in hosts))
    for seeker in seekers:
        seeker.emit("buscarSala")
    assert await first_answers(seekers) == {
        ("info", "Conectado como Jugador 2"): 100,
        ("info", "No hay salas públicas disponibles"): 50,
    }
    seated = [seeker for seeker in seekers if seeker.history[0].data == "Conectado como Jugador 2"]
    assert sorted([(await seeker.expect("salaLista"))["sala"] for seeker in seated]) == sorted(codes)


async def test_no_room_key_outlasts_the_retention_once_all_have_left(deploy, servers, clients):
    deployment = await deploy(servers, away_seconds=1)
    players = clients.on(deployment)
    await pica.play(*await players.many(2))
    await pica.start(*await players.many(2))
    await pica.create(await players.stock(), publica=True)
    away = await players.stock(auth={"recovery": True})
    await pica.create(away, publica=True)
    stranger = await players.stock()
    stranger.emit("unirseSala", "NOROOM")
    await stranger.expect("error")

    async with Redis.from_url(servers.redis.url) as redis:

        async def lasting_keys():
            keys = await redis.keys(deployment.settings["prefix"] + ":{[0-9]*}:*")
            return [key for key in keys if (ttl := await redis.ttl(key)) == -1 or ttl > 300]

        assert await lasting_keys()
        await away.drop()
        await players.close()
        await eventually(lasting_keys, [], timeout=40)
