"""What the tests of features have in common."""

import contextlib
import copy
import itertools
import time
from contextlib import asynccontextmanager
from secrets import token_hex

from salas import Player
from salas.engine.state import Result, Standing
from salas.games import pica as pica_game
from salas_cli.assemble import real_store
from services.history.recorder import HistoryRecorder
from services.history.sql import reads
from shared.catalogue import Catalogue
from shared.messages import encode
from shared.settings import Settings
from shared.store.records import FORMAT, Match
from tests.support import pica
from tests.support.observe import eventually

GAMES = Catalogue([pica_game.game])
PICA = {"game": "pica"}
UNAVAILABLE = "Eso no está disponible aquí"


class Api:
    """A deployment's HTTP API. Requests alternate between its gateways."""

    def __init__(self, http, deployment):
        self._http, self._urls = http, itertools.cycle(deployment.urls)
        self._headers = {}

    def bearing(self, secret):
        """The same API, asked with a player's token or key, or with the server key."""
        api = copy.copy(self)
        api._headers = {"Authorization": f"Bearer {secret}"}
        return api

    async def request(self, path, method="GET", **options):
        options["headers"] = self._headers | options.get("headers", {})
        async with self._http.request(method, f"{next(self._urls)}/api/{path}", **options) as response:
            await response.read()
        return response

    async def get(self, path, **query):
        response = await self.request(path, params=query)
        assert response.status == 200, await response.text()
        return await response.json()

    async def error(self, path, **options):
        """The status, the code and the message."""
        response = await self.request(path, **options)
        error = (await response.json())["error"]
        return response.status, error["code"], error["message"]

    async def items(self, path, **query):
        """A whole list, page by page."""
        page = await self.get(path, **query)
        items = page["items"]
        while page["next"]:
            page = await self.get(path, **query, cursor=page["next"])
            items += page["items"]
        return items

    async def wait_for(self, count, path, **query):
        """A whole list, once it has so many items."""

        async def length():
            with contextlib.suppress(AssertionError):  # A new database answers 503 during a slow migration.
                return len(await self.items(path, **query))
            return None

        await eventually(length, count)
        return await self.items(path, **query)

    async def matches_of(self, player, count=1):
        return await self.bearing(player.proof).wait_for(count, f"players/{player.user}/matches")

    async def statistics(self, player):
        return (await self.get(f"players/{player.user}"))["games"]["pica"]


async def known(players, name, key=None, **auth):
    """A client with an identity, which is a new one unless a key is given."""
    key = key or token_hex(12)
    player = await players.stock(auth={"key": key, "name": name, **auth})
    player.key, player.user = key, (await player.expect("salas:hello"))["user"]
    player.proof = auth.get("token", key)
    return player


async def queue(player):
    player.emit("salas:quick-match", PICA)
    await player.expect("salas:queued", PICA)


async def seated(*pair):
    """Wait until quick match has seated these two together. Returns them by side."""
    seats = [await player.until("salaLista") for player in pair]
    assert seats[0]["sala"] == seats[1]["sala"]
    assert {seat["jugador"] for seat in seats} == {1, 2}
    return pair if seats[0]["jugador"] == 1 else pair[::-1]


async def beat(winner, loser):
    """One whole match. Returns the room's code."""
    code = await pica.start(loser, winner)
    await pica.finish(loser, winner)
    return code


@asynccontextmanager
async def store_of(deployment):
    store = real_store(Settings(**{name: deployment.settings[name] for name in ("redis_url", "prefix")}))
    async with store.client:
        yield store


class History:
    """A database, with each of the `reads` as a method."""

    def __init__(self, database):
        self.database = database

    def __getattr__(self, name):
        async def read(*arguments, **options):
            async with self.database.reading() as connection:
                return await getattr(reads, name)(connection, *arguments, **options)

        return read


def recorder(store, history, days=None):
    return HistoryRecorder(GAMES, store, history.database, days)


_order = itertools.count()


def finished(
    *players,
    ranks=None,
    rated=True,
    game="pica",
    days_ago=0,
    replay=b'{"moves":[]}',
    reason="guessed",
    **facts,
):
    """A match as a room reports it, later than the last. The players, or their user ids, come best first."""
    ended = round((time.time() - days_ago * 86_400) * 1000) + next(_order)
    people = [Player(f"socket-{p}", p.title(), user=p) if isinstance(p, str) else p for p in players]
    standings = list(map(Standing, people, ranks or itertools.count(1)))
    return Match(
        FORMAT, token_hex(12), game, ended, Result(standings, reason, replay, ended - 9, rated, **facts)
    )


async def post(store, *matches):
    """Leave matches in the outboxes."""
    for number, match in enumerate(matches):
        await store.client.rpush(store.keys.outbox(number % store.keys.tags), encode(match))
