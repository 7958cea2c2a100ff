"""A backend that plays rooms of `bank` at random, and checks promises 11 and 12 by what it is told.

`call(method, path, body)` reaches the server API, in the simulation or over HTTP, and repeats a request under
one key until it is answered. It gives the status and the document.
"""

import asyncio
import json
from collections import Counter, defaultdict

from tests.support.bank import CHIPS

USERS, START = 12, 1000
TOTAL = USERS * START
PATIENCE_SECONDS = 120
ACTIONS = {"deposit": 8, "pay": 8, "win": 3, "withdraw": 4, "start": 5, "remove": 0.5}

AUDIT = """
SELECT 'balance' AS kind, CAST(amount AS TEXT) AS value FROM salas_balances
UNION ALL SELECT 'escrow', state FROM salas_escrows WHERE NOT closed
"""
UNEXPLAINED = """
SELECT user_id FROM salas_balances b
WHERE amount <> (SELECT sum(amount) FROM salas_ledger l WHERE (l.user_id, l.asset) = (b.user_id, b.asset))
"""


def amounts(rows):
    """From the rows of AUDIT: what is in balances, and in rooms."""
    claims = [json.loads(value)["claims"].get(CHIPS, {}) for kind, value in rows if kind == "escrow"]
    return sum(int(value) for kind, value in rows if kind == "balance"), sum(sum(c.values()) for c in claims)


class Tables:
    def __init__(self, call, random, now, query):
        self._call, self._random, self._now, self._query = call, random, now, query
        self.is_playing = True
        self.faults, self.counts = [], Counter()
        self.lives = {}
        """When each room was asked for, and when it was known to be closed."""

    async def credit(self):
        for user in range(USERS):
            await self._call("POST", f"users/sub:{user}/balances", {"asset": CHIPS, "amount": START})

    async def play(self, count):
        await asyncio.gather(self._keep_auditing(), *(self._keep_playing() for _ in range(count)))

    async def check_end(self, webhooks, rollbacks):
        """Once the faults are over. `webhooks()` gives those that have come, by id."""
        deadline = self._now() + PATIENCE_SECONDS
        while (found := await self._unfinished(webhooks, rollbacks)) and self._now() < deadline:
            # A rollback can bring a room back.
            for room in (await self._call("GET", "rooms?limit=100"))[1]["items"]:
                await self._call("DELETE", f"rooms/bank/{room['code']}")
            await asyncio.sleep(1)
        self.faults += found

    async def _unfinished(self, webhooks, rollbacks):
        found, told = [], defaultdict(list)
        if (held := amounts(await self._query(AUDIT))) != (TOTAL, 0):
            found.append(f"promise 12, funds: with every room closed, balances and rooms hold {held}")
        if await self._query(UNEXPLAINED):
            found.append("promise 12, funds: the ledger does not explain a balance")
        for webhook in webhooks().values():
            told[webhook["data"]["code"]].append(webhook["type"])
        for code, (start, end) in self.lives.items():
            was_rolled_back = any(
                since <= end + PATIENCE_SECONDS and start <= until for since, until in rollbacks
            )
            if told[code].count("room.closed") > 1 or (
                not was_rolled_back and sorted(told[code]) != ["room.closed", "room.notification"]
            ):
                found.append(f"promise 11: of the end of {code}, the backend was told {told[code]}")
        self.counts["ends told"] = sum("room.closed" in each for each in told.values())
        return found

    async def _keep_auditing(self):
        while self.is_playing:
            if (rows := await self._query(AUDIT)) is not None:
                self.counts["audits"] += 1
                if sum(amounts(rows)) != TOTAL:
                    self.faults.append(
                        f"promise 12, funds: balances and rooms hold {amounts(rows)} of {TOTAL}"
                    )
            await asyncio.sleep(0.5)

    async def _keep_playing(self):
        while self.is_playing:
            start, seats = self._now(), [{"subject": user} for user in self._random.sample(range(USERS), 3)]
            status, room = await self._call("POST", "rooms", {"game": "bank", "seats": seats})
            if status == 201:
                await self._play_room(f"rooms/bank/{room['code']}")
                self.lives[room["code"]] = start, self._now()
                self.counts["rooms"] += 1

    async def _play_room(self, path):
        random, (status, report) = self._random, await self._call("GET", path)
        for _ in range(random.randint(5, 40) if status == 200 else 0):
            [what] = random.choices(list(ACTIONS), list(ACTIONS.values()))
            job = {"how": random.choice(["return"] * 8 + ["give up"]), "seconds": random.uniform(0, 0.5)}
            action = {"what": what, "amount": random.randint(1, 60), "job": job}
            status = await self._act(path, action | {"player": random.choice(report["players"])["id"]})
            self.counts[what] += status == 204
            if status == 404 or not self.is_playing:
                break
            await asyncio.sleep(random.uniform(0, 0.4))
        await self._wait_for_tasks(path)
        if random.random() < 0.5:
            await self._act(path, {"what": "close"})
        await self._call("DELETE", path)

    async def _act(self, path, action):
        return (await self._call("POST", f"{path}/events", {"event": "act", "payload": action}))[0]

    async def _wait_for_tasks(self, path):
        deadline = self._now() + PATIENCE_SECONDS
        while (answer := await self._call("GET", path))[0] == 200:
            outcomes, started = sorted((state := answer[1]["state"])["outcomes"]), state["started"]
            if outcomes == list(range(started)):
                self.counts["outcomes"] += started
                return
            if len(set(outcomes)) < len(outcomes) or self._now() > deadline:
                self.faults.append(f"promise 12, tasks: of {started} tasks, these ended: {outcomes}")
                return
            await asyncio.sleep(0.3)
