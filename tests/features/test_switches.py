"""SALAS_DISABLE. Every feature is off in one of two deployments, and must still work in the other."""

from secrets import token_hex
from typing import get_args

import pytest

from salas.engine.config import Feature
from services.history.outbox import Outboxes
from tests.features.steps import PICA, UNAVAILABLE, Api, beat, queue, seated, store_of
from tests.support import pica
from tests.support.observe import eventually, metric

HALVES = [
    ("identity", "bots", "resign", "lobby", "spectators"),
    ("quick_match", "rematch", "history"),
]


@pytest.fixture(scope="module", params=HALVES, ids="+".join)
def off(request):
    return request.param


@pytest.fixture(scope="module")
async def topology(deploy_for_module, servers, off):
    deployment = await deploy_for_module(servers, disable=off, bot_offer_seconds=0.001)
    yield deployment
    await deployment.kill()


async def test_the_list_of_games_says_what_is_off(api, off):
    games = await api.get("games")
    assert games["features"] == [feature for feature in get_args(Feature) if feature not in off]
    offer = next(game for game in games["items"] if game["name"] == "pica")
    offer["quick_match"] = offer.pop("quickMatch")
    needs_identity = {"invitations"} if "identity" in off else set()
    assert {name for name, value in offer.items() if not value} == (set(off) & set(offer)) | needs_identity


async def test_identity(players, off):
    ana = await players.stock(auth={"key": token_hex(12), "name": "Ana"})
    if "identity" not in off:
        await ana.expect("salas:hello")
    await pica.create(ana)
    (player,) = (await ana.view())["players"]
    assert (player["name"], player["user"] is None) == ("Ana", "identity" in off)


async def test_quick_match_which_offers_no_bot_if_those_are_off(players, off):
    ana, ben = await players.many(2)
    if "quick_match" in off:
        ana.emit("salas:quick-match", PICA)
        await ana.expect("error", UNAVAILABLE)
    else:
        await queue(ana)
        await queue(ben)
        await seated(ana, ben)
        assert "salas:bot-offer" not in str(ana.history + ben.history)


async def test_bots(players, off):
    ana, ben = await players.many(2)
    ana.emit("salas:play-bot", PICA)
    await pica.create(ben)
    ben.emit("salas:add-bot", {})
    for player in (ana, ben):
        await (player.expect("error", UNAVAILABLE) if "bots" in off else player.until("salaLista"))


async def test_resigning(players, off):
    ana, ben = await players.many(2)
    await pica.start(ana, ben)
    ana.emit("salas:resign")
    await (ana.expect("error", UNAVAILABLE) if "resign" in off else ana.expect("salas:result"))


async def test_rematch(players, off):
    ana, ben = await players.many(2)
    await beat(ana, ben)
    ana.emit("salas:rematch")
    await (ana.expect("error", UNAVAILABLE) if "rematch" in off else ana.expect("salas:rematch"))


async def test_spectators(players, off):
    ana, ben = await players.many(2)
    ben.emit("salas:watch", PICA | {"code": await pica.create(ana)})
    await (ben.expect("error", UNAVAILABLE) if "spectators" in off else ben.expect("salas:view"))


async def test_the_lobby_list_without_which_old_clients_still_find_rooms(players, api, off):
    ana, ben = await players.many(2)
    code = await pica.create(ana, publica=True)
    if "lobby" in off:
        assert (await api.error("lobby"))[:2] == (404, "disabled")
    else:
        assert code in str(await api.items("lobby"))
    assert ("/api/lobby" in (await api.get("openapi.json"))["paths"]) == ("lobby" not in off)
    ben.emit("buscarSala")
    await pica.expect_seated(ana, ben, code)


async def test_history(topology, players, api, off):
    host, guest = await players.many(2, auth={"name": "Recorded"})
    await pica.start(host, guest, publica=True)
    await pica.finish(host, guest)
    if "history" not in off:

        async def recorded():
            return "Recorded" in str(await api.items("matches"))

        await eventually(recorded)
        return
    for path in ("matches", "matches/a", "matches/a/replay", "players/a", "players/a/matches", "leaderboard"):
        assert (await api.error(path))[:2] == (404, "disabled")
    async with store_of(topology) as store:
        assert await Outboxes(store).length() == 0
    assert await metric(topology, "salas_matches_recorded_total") == 0


async def test_without_the_api_only_the_list_of_games_answers(deploy, http):
    api = Api(http, await deploy(disable="API"))
    assert "api" not in (await api.get("games"))["features"]
    for path in ("lobby", "matches", "leaderboard?game=pica", "openapi.json"):
        assert await api.error(path) == (404, "disabled", "The feature `api` is switched off on this server")
