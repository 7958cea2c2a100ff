"""Plays a new project's game with the Python client, and sends newcomers.

It obeys lines on standard input. From `changing` until `new`, newcomers connect, and entries wait, since the
releases take them differently. The other lines print what has happened since: `report`, `fail`, which sends a
move that raises, and `end`, which also checks history.
"""

import asyncio
import json
import sys
import time
from collections import Counter
from random import Random

import aiohttp

from salas_client import Refusal, connect

GAME, TABLES, ROUNDS, COINS = "mygame", 10, 3, 20
NEWCOMER_SECONDS, MAX_NEWCOMERS = 0.5, 20
PATIENCE = 150


class Players:
    def __init__(self, url, release):
        self.url, self.release, self.is_ending = url, release, False
        self.counts, self.violations, self.matches = Counter(), [], []
        self.longest = Counter()

    def report(self, **more):
        longest = {f"longest {what}": round(seconds, 1) for what, seconds in self.longest.items()}
        print(json.dumps({**self.counts, **longest, **more, "violations": self.violations}), flush=True)
        self.counts, self.longest, self.violations = Counter(), Counter(), []

    async def timed(self, what, awaitable):
        started = time.monotonic()
        result = await asyncio.wait_for(awaitable, PATIENCE)
        self.longest[what] = max(self.longest[what], time.monotonic() - started)
        self.counts[f"{what}s"] += 1
        return result

    async def checked(self, awaitable):
        try:
            await awaitable
        except Exception as error:
            self.violations.append(repr(error))
            await asyncio.sleep(1)

    async def wait_for_release(self):
        while self.release == "changing":
            await asyncio.sleep(0.1)

    async def enter(self, client, event, **payload):
        if self.release == "new":
            return await client.enter(event, {"game": GAME, **payload})
        # The earlier release takes no numbered entry.
        await client.ready()
        await client._session.request(event, {"game": GAME, **payload})
        await client._connection.check()
        return client.room

    async def keep_playing(self, random):
        async with connect(self.url, name="Ana") as ana, connect(self.url, name="Ben") as ben:
            while not self.is_ending:
                await self.wait_for_release()
                await self.checked(self.play(ana, ben, random))

    async def play(self, ana, ben, random):
        hers = await self.timed("seat", self.enter(ana, "salas:create"))
        his = await self.timed("seat", self.enter(ben, "salas:join", code=hers.code))
        bids = [{room.view["you"]: random.randint(1, 6) for room in (hers, his)} for _ in range(ROUNDS)]
        await asyncio.gather(*(self.bid(room, bids, random) for room in (hers, his)))
        self.counts["matches"] += 1
        self.matches.append(hers.view["result"]["id"])
        for room in (hers, his):
            await asyncio.wait_for(room.leave(), PATIENCE)

    async def bid(self, room, bids, random):
        """A turn that is lost shows as a bid of 0, and a move that is doubled as a bid in the wrong round."""
        you, revealed, made = room.view["you"], [], 0
        room.on("revealed", revealed.append)
        async with asyncio.timeout(2 * PATIENCE):
            async for view in room.views():
                if view["phase"] == "over":
                    break
                if view["phase"] == "playing" and (round := view["state"]["round"]) > made:
                    await asyncio.sleep(random.uniform(0.5, 3))
                    try:
                        await self.timed("move", room.send("bid", bids[(made := round) - 1][you]))
                    except Refusal as refusal:
                        raise AssertionError(f"{refusal!r} in {room.view}: {revealed} of {bids}") from None
            assert not room.ended, f"a seat in {room.code} ended: {room.ended}"
            await room.send("salas:view")  # After a recovery, the view comes before the missed events.
        assert revealed == bids, f"{room.code} revealed {revealed}, and the bids were {bids}"
        assert room.view["state"]["coins"][you] == COINS - sum(each[you] for each in bids)

    async def send_newcomers(self):
        waiting = set()
        while not self.is_ending:
            if len(waiting) < MAX_NEWCOMERS:
                waiting.add(task := asyncio.create_task(self.checked(self.timed("newcomer", self.arrive()))))
                task.add_done_callback(waiting.discard)
            await asyncio.sleep(NEWCOMER_SECONDS)
        await asyncio.gather(*waiting)

    async def arrive(self):
        """The library tries again by itself. One who needed that was refused at first."""
        async with connect(self.url) as client:
            statuses = []
            client.on_status(statuses.append)
            await client.ready()
            self.counts["refused at first"] += bool(
                {"reconnecting", "stalled"} & set(statuses[: statuses.index("online")])
            )
            await self.wait_for_release()
            await (await self.enter(client, "salas:create")).leave()

    async def fail(self):
        async with connect(self.url) as client:
            try:
                await (await client.create(GAME)).send("castle", "e1g1")
            except Refusal as refusal:
                return refusal.message

    async def check_history(self):
        async with aiohttp.ClientSession() as http, asyncio.timeout(PATIENCE):
            for match in self.matches:
                while not (await http.head(f"{self.url}/api/matches/{match}")).ok:
                    await asyncio.sleep(0.5)
        self.counts["in history"] = len(self.matches)


async def main(url, release):
    players = Players(url, release)
    playing = asyncio.gather(
        players.send_newcomers(), *(players.keep_playing(Random(n)) for n in range(TABLES))
    )
    while (line := (await asyncio.to_thread(sys.stdin.readline)).strip()) not in ("end", ""):
        if line in ("changing", "new"):
            players.release = line
        else:
            players.report(**{"told": await players.fail()} if line == "fail" else {})
    players.is_ending = True
    await playing
    await players.checked(players.check_history())
    players.report()


asyncio.run(main(*sys.argv[1:]))
