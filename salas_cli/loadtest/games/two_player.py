"""Playing a game of two who take turns.

Matchmaking may pair a player with one from another process or machine. So each derives the whole script,
the opponent's secrets included, from the room's name, and checks its own side of it.
"""

import asyncio
import random
from collections.abc import Coroutine, Iterable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any

from msgspec import Struct

from salas_cli.loadtest.client import Client
from salas_cli.loadtest.context import LoadContext
from salas_cli.loadtest.fault import Fault, OpponentFailed
from salas_cli.loadtest.plan import Plan

Message = tuple[str, object]


class Turn(Struct):
    side: int
    sends: list[Message]
    """Nothing, if this turn is left to time out."""
    answers: list[list[Message]]
    """By side."""


def schedule(rng: random.Random, plan: Plan, timeouts: float) -> list[bool]:
    """Whether each turn of a game is played. The first, the last and the one after a timeout always are."""
    played = [True]
    for _ in range(rng.randint((plan.turns + 1) // 2, plan.turns * 3 // 2) - 2):
        played.append(not played[-1] or rng.random() >= timeouts / (1 - timeouts))
    return [*played, True]


async def play_together(*players: Coroutine[Any, Any, None]) -> None:
    """Let each finish, since they may be in different rooms, and then raise the first failure."""
    outcomes = await asyncio.gather(*players, return_exceptions=True)
    for outcome in outcomes:
        if isinstance(outcome, Exception):
            raise outcome
    if any(isinstance(outcome, asyncio.CancelledError) for outcome in outcomes):
        raise OpponentFailed


class LocalPlayers:
    """Those of a room's two players who are in this process."""

    def __init__(self) -> None:
        self.players: list[asyncio.Task[Any] | None] = []
        self.delivery: asyncio.Future[float] | None = None
        """When the move under way reached the opponent."""


_local_players: dict[tuple[str, str], LocalPlayers] = {}


class ScriptedPlayer:
    def __init__(
        self, context: LoadContext, game: str, client: Client, side: int, local: LocalPlayers
    ) -> None:
        self._context = context
        self._game = game
        self._client = client
        self._side = side
        self._local = local
        self._last_sent = 0.0

    async def play(self, script: Iterable[Turn]) -> None:
        for turn in script:
            if turn.side == self._side:
                await (self._move(turn) if turn.sends else self._let_time_run_out(turn))
            else:
                await (self._watch_move(turn) if turn.sends else self._watch_clock(turn))

    async def _move(self, turn: Turn) -> None:
        context, local = self._context, self._local
        events = [name for name, _ in turn.sends]
        await context.think()
        delivery = local.delivery = asyncio.Future() if len(local.players) == 2 else None
        with context.awaiting("move") as self._last_sent:
            context.count_sent(self._game, *events)
            for message in turn.sends:
                await self._client.emit(*message)
            arrived = await self._answers(turn)
            context.count_confirmed(self._game, *events)
            # With the opponent in another process, the mover's own copy has to stand in.
            if delivery:
                arrived = await self._delivered(delivery)
        context.record("move", arrived - self._last_sent)

    async def _delivered(self, delivery: asyncio.Future[float]) -> float:
        if delivery.done():
            return delivery.result()
        try:
            async with asyncio.timeout(self._context.plan.patience):
                return await delivery
        except TimeoutError:
            raise Fault("no_answer", "a move did not reach the opponent") from None

    async def _watch_move(self, turn: Turn) -> None:
        await self._context.maybe_reconnect(self._client)
        # The mover gives up first, because only the mover knows how long the move has waited.
        plan = self._context.plan
        arrived = await self._answers_unless_halted(turn, after=plan.longest_think + 2 * plan.patience)
        if delivery := self._local.delivery:
            self._local.delivery = None
            if not delivery.cancelled():
                delivery.set_result(arrived)

    async def _let_time_run_out(self, turn: Turn) -> None:
        plan = self._context.plan
        await self._answers_unless_halted(turn, after=plan.turn_seconds + plan.patience)

    async def _watch_clock(self, turn: Turn) -> None:
        earliest = self._last_sent + self._context.plan.turn_seconds
        due_in = earliest - monotonic()
        with self._context.awaiting("timer", due_in):
            arrived = await self._answers(turn, after=max(0, due_in))
            self._context.record_deadline(earliest, arrived)

    async def _answers(self, turn: Turn, after: float = 0) -> float:
        for name, data in turn.answers[self._side]:
            event = await self._client.expect(name, data, after=after)
        return event.at

    async def _answers_unless_halted(self, turn: Turn, after: float) -> float:
        try:
            return await self._answers(turn, after)
        except Fault:
            # A halted opponent never moves, and that is no fault of the server's.
            if not self._local.delivery:
                await self._context.proceed()
            raise


@contextmanager
def seated(context: LoadContext, game: str, room: str, client: Client, side: int) -> Iterator[ScriptedPlayer]:
    """A player whose failure also stops the opponent, so that it counts once."""
    local, me = _local_players.setdefault((game, room), LocalPlayers()), asyncio.current_task()
    local.players.append(me)
    try:
        yield ScriptedPlayer(context, game, client, side, local)
    except Fault:
        for player in local.players:
            if player and player is not me:
                player.cancel()
        raise
    finally:
        local.players.remove(me)
        if not local.players:
            del _local_players[game, room]
