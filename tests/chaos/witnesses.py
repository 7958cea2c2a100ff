"""Matches of Pica y Fija that move only when told to, for failures that no workload script survives."""

import asyncio
from contextlib import asynccontextmanager
from time import monotonic

from salas_cli.loadtest.client import Client, new_session
from salas_cli.loadtest.fault import check
from tests.chaos.workload import TIMEOUT_SECONDS

MATCHES = 10
SECRETS = ("1234", "5678")


class Witness(Client):
    def __init__(self, session, *, recovery):
        super().__init__(session, {"recovery": recovery}, TIMEOUT_SECONDS)
        for name in ("error", "salas:rollback", "salas:view"):
            self.handlers[name] = self._deliver

    async def until(self, name):
        """Pass over other events. A disconnection is a fault."""
        while (event := await self.expect((await self.peek(name)).name)).name != name:
            pass
        return event


class Match:
    def __init__(self, session, number):
        self.players = [Witness(session, recovery=bool(number % 2)) for _ in SECRETS]
        self.code = None

    async def begin(self, urls):
        host, guest = self.players
        await asyncio.gather(host.connect(urls[0]), guest.connect(urls[-1]))
        await host.emit("crearSala", {"tiempoTurno": 600, "publica": False, "requiereAprobacion": False})
        self.code = (await host.until("salaCreada")).data["codigo"]
        await guest.emit("unirseSala", self.code)
        for player, secret in zip(self.players, SECRETS, strict=True):
            await player.until("salaLista")
            await player.emit("secret", secret)
        await self._all_see("turn")

    async def miss(self):
        await self.players[0].emit("guess", "9012")
        await self._all_see("turn")

    async def win(self):
        """It must be the host's turn."""
        await self.players[0].emit("guess", SECRETS[1])
        for event in await self._all_see("salas:result"):
            check("the winner", event.data["winner"], 0)

    async def expect_loss(self, reason="room_lost"):
        for event in await self._all_see("salas:left"):
            check("why the seat ended", event.data["reason"], reason)

    async def expect_rollback(self):
        """To the start of the match."""
        await self._all_see("salas:rollback")
        for event in await self._all_see("salas:view"):
            check("the moves that survived", event.data["state"]["moves"], [])

    async def _all_see(self, name):
        return [await player.until(name) for player in self.players]


@asynccontextmanager
async def matches(urls, count=MATCHES):
    """Each has a player on the first gateway and one on the last. Half of them have recovery."""
    async with new_session() as session:
        begun = [Match(session, number) for number in range(count)]
        try:
            await asyncio.gather(*(match.begin(urls) for match in begun))
            yield begun
        finally:
            await asyncio.gather(*(player.leave() for match in begun for player in match.players))


async def timed(workload, steps):
    """Count the wait for these steps as a pause."""
    start = monotonic()
    await asyncio.gather(*steps)
    workload.waits.append((start, monotonic()))
