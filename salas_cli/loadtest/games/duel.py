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
from salas_cli.loadtest.fault import Fault, Spoiled
from salas_cli.loadtest.plan import Plan
from salas_cli.loadtest.stage import Stage

Message = tuple[str, object]


class Turn(Struct):
    side: int
    sends: list[Message]
    """Nothing, if this turn is left to time out."""
    answers: list[list[Message]]
    """By side."""


def schedule(dice: random.Random, plan: Plan, timeouts: float) -> list[bool]:
    """Whether each turn of a game is played. The first, the last and the one after a timeout always are."""
    played = [True]
    for _ in range(dice.randint((plan.turns + 1) // 2, plan.turns * 3 // 2) - 2):
        played.append(not played[-1] or dice.random() >= timeouts / (1 - timeouts))
    return [*played, True]


async def side_by_side(*players: Coroutine[Any, Any, None]) -> None:
    """Let each finish, since they may be in different rooms, and then raise the first failure."""
    outcomes = await asyncio.gather(*players, return_exceptions=True)
    for outcome in outcomes:
        if isinstance(outcome, Exception):
            raise outcome
    if any(isinstance(outcome, asyncio.CancelledError) for outcome in outcomes):
        raise Spoiled


class Table:
    """Those of a room's two players who are in this process."""

    def __init__(self) -> None:
        self.players: list[asyncio.Task[Any] | None] = []
        self.delivery: asyncio.Future[float] | None = None
        """When the move under way reached the opponent."""


_tables: dict[tuple[str, str], Table] = {}


class Duelist:
    def __init__(self, stage: Stage, game: str, client: Client, side: int, table: Table) -> None:
        self._stage = stage
        self._game = game
        self._client = client
        self._side = side
        self._table = table
        self._last_sent = 0.0

    async def play(self, script: Iterable[Turn]) -> None:
        for turn in script:
            if turn.side == self._side:
                await (self._move(turn) if turn.sends else self._let_time_run_out(turn))
            else:
                await (self._watch_move(turn) if turn.sends else self._watch_clock(turn))

    async def _move(self, turn: Turn) -> None:
        stage, table = self._stage, self._table
        events = [name for name, _ in turn.sends]
        await stage.think()
        delivery = table.delivery = asyncio.Future() if len(table.players) == 2 else None
        with stage.awaiting("move") as self._last_sent:
            stage.count_sent(self._game, *events)
            for message in turn.sends:
                await self._client.emit(*message)
            arrived = await self._answers(turn)
            stage.count_confirmed(self._game, *events)
            # With the opponent in another process, the mover's own copy has to stand in.
            if delivery:
                arrived = await self._delivered(delivery)
        stage.record("move", arrived - self._last_sent)

    async def _delivered(self, delivery: asyncio.Future[float]) -> float:
        if delivery.done():
            return delivery.result()
        try:
            async with asyncio.timeout(self._stage.plan.patience):
                return await delivery
        except TimeoutError:
            raise Fault("no_answer", "a move did not reach the opponent") from None

    async def _watch_move(self, turn: Turn) -> None:
        await self._stage.maybe_reconnect(self._client)
        # The mover gives up first, because only the mover knows how long the move has waited.
        plan = self._stage.plan
        arrived = await self._answers_unless_halted(turn, after=plan.longest_think + 2 * plan.patience)
        if delivery := self._table.delivery:
            self._table.delivery = None
            if not delivery.cancelled():
                delivery.set_result(arrived)

    async def _let_time_run_out(self, turn: Turn) -> None:
        plan = self._stage.plan
        await self._answers_unless_halted(turn, after=plan.turn_seconds + plan.patience)

    async def _watch_clock(self, turn: Turn) -> None:
        earliest = self._last_sent + self._stage.plan.turn_seconds
        due_in = earliest - monotonic()
        with self._stage.awaiting("timer", due_in):
            arrived = await self._answers(turn, after=max(0, due_in))
            self._stage.record_deadline(earliest, arrived)

    async def _answers(self, turn: Turn, after: float = 0) -> float:
        for name, data in turn.answers[self._side]:
            event = await self._client.expect(name, data, after=after)
        return event.at

    async def _answers_unless_halted(self, turn: Turn, after: float) -> float:
        try:
            return await self._answers(turn, after)
        except Fault:
            # A halted opponent never moves, and that is no fault of the server's.
            if not self._table.delivery:
                await self._stage.proceed()
            raise


@contextmanager
def seated(stage: Stage, game: str, room: str, client: Client, side: int) -> Iterator[Duelist]:
    """A player whose failure also stops the opponent, so that it counts once."""
    table, me = _tables.setdefault((game, room), Table()), asyncio.current_task()
    table.players.append(me)
    try:
        yield Duelist(stage, game, client, side, table)
    except Fault:
        for player in table.players:
            if player and player is not me:
                player.cancel()
        raise
    finally:
        table.players.remove(me)
        if not table.players:
            del _tables[game, room]
