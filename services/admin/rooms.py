"""Finds a room by the name that an operator gives, and sends it their commands."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

import msgspec

from salas import fold
from salas.engine.definition import GameDefinition
from shared.api import ApiError
from shared.bus import ROOMS, Bus
from shared.catalogue import Catalogue
from shared.messages import Close, Release, RoomId, encode, pack
from shared.settings import Settings
from shared.store import Store
from shared.store.records import Record, UnknownFormat, decode_record
from shared.store.rooms import Rooms
from shared.time_limit import OutOfTime, cpu_time_limit
from shared.timing import RESEND_SECONDS, STALE_SECONDS

SEND_SECONDS = 5
"""No older action is sent, since a closed room's tombstone, which tells it from the next, does not last."""
POLL_SECONDS = 0.05


class Found(NamedTuple):
    room: RoomId
    record: Record
    now: int
    """By Redis's clock."""


class RoomAdmin:
    def __init__(self, settings: Settings, catalogue: Catalogue, store: Store) -> None:
        self._settings = settings
        self._games = catalogue.games
        self._rooms = Rooms(store)

    def game(self, name: str) -> GameDefinition:
        if game := self._games.get(fold(name)):
            return game
        raise ApiError("not_found", f"{name!r} is not one of the games: {', '.join(self._games)}")

    def read_code(self, game: GameDefinition, typed: str) -> RoomId | None:
        """The room that a player would reach by typing this."""
        try:
            with cpu_time_limit(self._settings.rule_seconds):
                return RoomId(game.name, game.read_code(msgspec.json.encode(typed)))
        except (Exception, OutOfTime):
            return None

    async def find(self, name: str) -> Found:
        game_name, code = RoomId.parse(name)
        if not code.strip():
            raise ApiError("bad_request", "name the room as GAME:CODE, such as pica:7KQ2XA")
        # As lists and logs name it, a room can be found without its game, which a deploy may have removed.
        if found := await self._load(RoomId(fold(game_name), code)):
            return found
        game = self.game(game_name)
        if (room := self.read_code(game, code)) is None:
            raise ApiError("not_found", f"{code!r} is not a code of {game.name}")
        if found := await self._load(room):
            return found
        prefix = self._settings.prefix
        raise ApiError("not_found", f"there is no room {printable(room)} under the prefix {prefix}")

    async def send(self, command: Close | Release, bus: Bus, is_done: Callable[[], Awaitable[bool]]) -> None:
        """Ask a rooms worker. The bus may lose that, so look and ask again."""
        room, is_close, asked = RoomId(command.game, command.code), type(command) is Close, 0.0
        assert command.action
        try:
            async with asyncio.timeout(SEND_SECONDS):
                while True:
                    # In this order, a commit between the two reads is not taken for someone else's.
                    found = await self._load(room)
                    if await is_done() or (is_close and found is None):
                        return
                    if found is None or not command.is_for(found.record.state):
                        raise ApiError("refused", f"all who were in {printable(room)} have since left it")
                    if found.now / 1000 > command.action.issued + STALE_SECONDS:
                        raise ApiError("unavailable", "the action was held up for too long")
                    if bus.ready and time.time() - asked > RESEND_SECONDS:
                        asked = time.time()
                        await bus.send(ROOMS, pack([encode(command)]))
                    await asyncio.sleep(POLL_SECONDS)
        except TimeoutError:
            state, verb = ("open", "closed") if is_close else ("set aside", "released")
            why = bus.not_ready_reason() or f"no rooms worker has {verb} it"
            raise ApiError("unavailable", f"{printable(room)} is still {state}: {why}") from None

    async def _load(self, room: RoomId) -> Found | None:
        """None if the room is closed."""
        stored, now = (await self._rooms.load([room]))[room]
        try:
            record = decode_record(stored) if stored else Record()
        except UnknownFormat:
            raise ApiError("refused", f"a newer release of Salas wrote {printable(room)}") from None
        return Found(room, record, now) if record.state.exists else None


def printable(text: object) -> str:
    """Players choose names and some codes, and a terminal obeys control characters."""
    return "".join(c if c.isprintable() and c != "\\" else ascii(c)[1:-1] for c in str(text))
