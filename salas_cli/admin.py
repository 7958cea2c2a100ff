"""`salas admin`: an operator's view of the rooms, and the two things that an operator may change."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from enum import StrEnum
from random import SystemRandom
from typing import Annotated, Any, TypeVar

import msgspec
import typer

from salas import Refusal
from salas.engine import versions, views
from salas.engine.definition import GameDefinition
from salas.engine.encoding import PAYLOAD_ERRORS
from salas.engine.runner import RuleRunner
from salas_cli.assemble import real_bus, real_store
from salas_cli.flags import with_settings
from shared import catalogue, logs
from shared.bus import RESEND_SECONDS, ROOMS
from shared.errors import StartupError, without_password
from shared.messages import FORMAT, Close, Envelope, RoomId, encode
from shared.settings import Settings
from shared.store import Script, StoreError
from shared.store.client import FAILURES
from shared.store.records import Record, UnknownFormat, decode_record
from shared.store.rooms import Rooms
from shared.time_limit import OutOfTime, cpu_time_limit

T = TypeVar("T")

CLOSE_SECONDS = 5
POLL_SECONDS = 0.05

_MAINTENANCE = Script("maintenance")

app = typer.Typer(no_args_is_help=True, help="Look after a running deployment, through its Redis.")

RoomName = Annotated[str, typer.Argument(metavar="GAME:CODE", help="A room, as lists and logs name it.")]


class Switch(StrEnum):
    ON = "on"
    OFF = "off"


class Admin:
    def __init__(self, settings: Settings) -> None:
        self.store = real_store(settings)
        self._settings = settings
        self._catalogue = catalogue.load(settings)

    async def list_rooms(self, game_name: str | None) -> list[tuple[RoomId, str]]:
        """Every room and its phase. It reads only the index, so it is cheap on a busy deployment."""
        games = [self._game(game_name)] if game_name else self._catalogue.games.values()
        keys, found = self.store.keys, []
        for game in games:
            phases = dict(enumerate(game.phases))
            for tag in range(keys.tags):
                entries: Any = await self.store.client.zrange(
                    keys.phases(tag, game.name), 0, -1, withscores=True
                )
                found += [(RoomId(game.name, code.decode()), phases.get(int(n), "?")) for code, n in entries]
        return sorted(found)

    async def inspect(self, name: str) -> dict[str, object]:
        room, record, now = await self._find(name)
        config = self._catalogue.config(self._settings, SystemRandom())
        game = self._game(room.game)
        try:
            versions.upgrade(game, record.state)
        except (versions.NewerState, versions.StateMismatch) as mismatch:
            why = str(mismatch) or "a newer version wrote it"
            raise StartupError(f"{printable(room)} does not fit these rules: {why}") from None
        runner = RuleRunner(game, room.code, record.state, now, config, [])
        try:
            with cpu_time_limit(self._settings.rule_seconds):
                view = views.of_room(runner.new_draft(), None)
        except (Exception, OutOfTime) as fault:
            # Its message could quote a secret.
            raise StartupError(f"the view of {room.game} raised {type(fault).__name__}") from None
        del view["you"]
        return view | {
            "gateways": {b.player: b.gateway for b in record.bindings if b.connection},
            # A timer's key is the game's own data.
            "timers": [
                {"name": timer.partition("/")[0], "secondsLeft": (due - now) / 1000}
                for timer, due in record.state.timers.items()
            ],
            "inLobby": record.in_lobby,
            "loadTest": record.test,
            "stateBytes": record.state.size,
            "logBytes": record.log.size,
        }

    async def close(self, name: str) -> RoomId:
        """Ask a rooms worker, which also tells the players. The bus may lose that, so look and ask again."""
        bus = real_bus(self._settings)
        room, _, _ = await self._find(name)
        connection = asyncio.create_task(bus.run())
        asked = 0.0
        try:
            async with asyncio.timeout(CLOSE_SECONDS):
                while await self._load(room):
                    if bus.ready and time.time() - asked > RESEND_SECONDS:
                        asked = time.time()
                        command = msgspec.Raw(encode(Close(*room)))
                        await bus.send(ROOMS, encode(Envelope(FORMAT, "", asked, [], [command])))
                    await asyncio.sleep(POLL_SECONDS)
        except TimeoutError:
            why = bus.not_ready_reason() or "no rooms worker has closed it"
            raise StartupError(f"{printable(room)} is still open: {why}") from None
        finally:
            connection.cancel()
            await asyncio.wait([connection])
        return room

    async def maintenance(self, switch: Switch | None) -> bool:
        """Through a script, which runs on a full Redis too."""
        return bool(await self.store.run_one(_MAINTENANCE, [self.store.keys.maintenance], str(switch or "")))

    def _game(self, name: str) -> GameDefinition:
        games = self._catalogue.games
        if game := games.get(name.strip().lower()):
            return game
        raise StartupError(f"{name!r} is not one of the games: {', '.join(games)}")

    async def _find(self, name: str) -> tuple[RoomId, Record, int]:
        game_name, code = RoomId.parse(_unescaped(name))
        if not code.strip():
            raise StartupError("name the room as GAME:CODE, such as pica:7KQ2XA")
        # As lists and logs name it, a room can be found without its game, which a deploy may have removed.
        room = RoomId(game_name.strip().lower(), code)
        if found := await self._load(room):
            return room, *found
        game = self._game(game_name)
        try:
            room = RoomId(game.name, game.read_code(msgspec.json.encode(code)))
        except (Refusal, UnicodeError, *PAYLOAD_ERRORS):
            raise StartupError(f"{code!r} is not a code of {game.name}") from None
        if found := await self._load(room):
            return room, *found
        raise StartupError(f"there is no room {printable(room)} under the prefix {self._settings.prefix}")

    async def _load(self, room: RoomId) -> tuple[Record, int] | None:
        """The record and the time, unless the room is closed."""
        stored, now = (await Rooms(self.store).load([room]))[room]
        try:
            record = decode_record(stored) if stored else Record()
        except UnknownFormat:
            raise StartupError(f"a newer release of Salas wrote {printable(room)}") from None
        return (record, now) if record.state.exists else None


def printable(room: RoomId) -> str:
    """Players choose some codes, and a terminal obeys control characters."""
    return "".join(c if c.isprintable() and c != "\\" else ascii(c)[1:-1] for c in str(room))


def _unescaped(name: str) -> str:
    """Undoes `printable`, so that a name can be pasted from a list."""
    try:
        return name.encode("latin-1", "backslashreplace").decode("unicode_escape")
    except UnicodeError:
        raise StartupError("write a backslash in a room's code as two") from None


def _run(settings: Settings, operation: Callable[[Admin], Awaitable[T]]) -> T:
    async def run() -> T:
        admin = Admin(settings)
        try:
            return await operation(admin)
        except (StoreError, *FAILURES) as error:
            detail = error.__cause__ or error
            raise StartupError(without_password(f"{admin.store.cause_of(detail).text}: {detail}")) from None
        finally:
            await admin.store.client.aclose()

    logs.configure(settings.model_copy(update={"log_level": "error"}), "admin")
    return asyncio.run(run())


@app.command()
@with_settings
def rooms(
    settings: Settings,
    name: Annotated[str | None, typer.Argument(metavar="[GAME]", help="Only this game's.")] = None,
) -> None:
    """List the rooms, one to a line, each after its phase."""
    for room, phase in _run(settings, lambda admin: admin.list_rooms(name)):
        print(f"{phase:<10} {printable(room)}")


@app.command()
@with_settings
def show(settings: Settings, room: RoomName) -> None:
    """Print a room as JSON. Its state is what a spectator would see: no secrets."""
    report = _run(settings, lambda admin: admin.inspect(room))
    print(json.dumps(msgspec.json.decode(msgspec.json.encode(report)), indent=2))


@app.command()
@with_settings
def close(settings: Settings, room: RoomName) -> None:
    """Close a room and tell its players. A match in progress gets no result."""
    print(f"Closed {printable(_run(settings, lambda admin: admin.close(room)))}.")


@app.command()
@with_settings
def maintenance(
    settings: Settings,
    switch: Annotated[Switch | None, typer.Argument(case_sensitive=False, help="Leave out to ask.")] = None,
) -> None:
    """While this is on, no new room opens, and running games go on."""
    is_on = _run(settings, lambda admin: admin.maintenance(switch))
    print("Maintenance is on: no new room opens." if is_on else "Maintenance is off.")
