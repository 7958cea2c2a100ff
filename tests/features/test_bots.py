"""Playing against bots. How well they guess is in tests/games."""

import asyncio

from tests.features.steps import PICA, Api, known
from tests.support import pica


async def bot_guess(player):
    """Pass the turn, and return the result of the guess that follows."""
    await player.until("turn", {"yourTurn": True})
    player.emit("pasarTurnoPorTiempo")
    return await player.until("result")


async def test_the_hard_bot_wins_within_eight_guesses_in_an_unrated_match(clients, cluster, http):
    ana, api = await known(clients.on(cluster), "Ana"), Api(http, cluster)
    ana.emit("salas:play-bot", PICA | {"level": " Hard "})
    await ana.until("salaLista")
    await pica.choose(ana, "9071")
    while (guess := await bot_guess(ana))["fijas"] < 4:
        assert guess["turno"] < 8
    assert (await ana.expect("salas:result"))["winner"] == 1
    (match,) = await api.matches_of(ana)
    assert match["rated"] is False
    assert match["players"][1] == {"user": None, "name": "Bot", "bot": "hard", "rank": 1}
    counts = {"played": 1, "won": 0, "drawn": 0, "lost": 1}
    assert await api.statistics(ana) == counts | {"rating": None, "againstBots": counts}


async def test_every_level_plays_and_accepts_a_rematch(players):
    async def play(level):
        ana = await players.stock()
        ana.emit("salas:play-bot", PICA | {"level": level})
        await ana.until("salaLista")
        await pica.choose(ana, "1234")
        await ana.until("turn")
        ana.emit("salas:resign")
        await ana.until("salas:result")
        ana.emit("salas:rematch")
        await ana.until("salaLista")
        await pica.choose(ana, "1234")
        return (await ana.until("result"))["jugador"]

    assert await asyncio.gather(*map(play, ("easy", "medium", "hard"))) == ["oponente"] * 3


async def test_a_bot_takes_the_free_seat_of_a_public_room_and_no_other(players, api):
    ana = await players.stock()
    code = await pica.create(ana, publica=True)
    ana.emit("salas:add-bot", {"level": "easy"})
    await ana.until("salaLista")
    assert code not in str(await api.items("lobby"))
    ana.emit("salas:add-bot", {"level": "easy"})
    await ana.expect("error", "La sala ya está llena")


async def test_an_unknown_level_is_refused_with_the_known_ones(players):
    ana = await players.stock()
    ana.emit("salas:play-bot", PICA | {"level": "grandmaster"})
    assert "easy, medium, hard" in await ana.expect("error")


async def test_a_bot_moves_although_every_worker_was_killed(deploy, servers, clients):
    deployment = await deploy(servers)
    ana = await clients.on(deployment).stock()
    ana.emit("salas:play-bot", PICA)
    await ana.until("salaLista")
    await pica.choose(ana, "1234")
    await ana.until("turn", {"yourTurn": True})
    await deployment.of("timer")[0].kill()
    ana.emit("pasarTurnoPorTiempo")
    await ana.expect("turn", {"yourTurn": False})
    await deployment.of("rooms")[0].kill()
    await asyncio.gather(*(service.start() for service in deployment.of("rooms", "timer")))
    guess = await ana.expect("result")
    assert (guess["jugador"], guess["turno"]) == ("oponente", 1)
