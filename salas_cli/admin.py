"""`salas admin`: the console's twin on the command line. Both act through `services.admin`."""

import asyncio
import contextlib
import json
import socket
from collections.abc import Awaitable, Callable
from enum import StrEnum
from random import SystemRandom
from typing import Annotated, Any, TypeVar

import msgspec
import typer

from salas.engine import versions, views
from salas.engine.runner import RuleRunner
from salas_cli.assemble import real_bus, real_store
from salas_cli.flags import with_locations
from salas_cli.status import listening, running, status
from services import accounts
from services.admin import failures, webhooks
from services.admin.actions import ALL, Actions
from services.admin.room import RoomReport, describe
from services.admin.rooms import Found, RoomAdmin, printable
from services.admin.search import Hits, Search
from shared import catalogue, logs
from shared.accounts import user_typed
from shared.actions import Plan, UnknownOutcome
from shared.api import ApiError, moment
from shared.bus.memory import MemoryBus
from shared.errors import StartupError, without_password
from shared.messages import RoomId
from shared.settings import Settings
from shared.store import StoreError
from shared.store.client import FAILURES
from shared.store.failures import Summary
from shared.time_limit import OutOfTime, cpu_time_limit

T = TypeVar("T")

app = typer.Typer(no_args_is_help=True, help="Look after a running deployment, through its Redis.")

ANY_TEXT = {"ignore_unknown_options": True}
"""A user's id may begin with a hyphen."""

RoomName = Annotated[str, typer.Argument(metavar="GAME:CODE", help="A room, as lists and logs name it.")]
Account = Annotated[str, typer.Argument(metavar="USER", help="A user's id, or sub: and a subject.")]


class Switch(StrEnum):
    ON = "on"
    OFF = "off"


class Admin:
    def __init__(self, settings: Settings) -> None:
        self.store = real_store(settings)
        self._settings = settings
        self._catalogue = catalogue.load(settings)
        self._rooms = RoomAdmin(settings, self._catalogue, self.store)
        self._accounts = accounts.handlers(self._catalogue, MemoryBus(), self.store)
        self.actions = Actions(self.store, self._rooms, self._accounts["ban"])

    async def list_rooms(self, game_name: str | None) -> list[tuple[RoomId, str]]:
        """Every room and its phase. It reads only the index, so it is cheap on a busy deployment."""
        games = [self._rooms.game(game_name)] if game_name else self._catalogue.games.values()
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
        room, record, now = await self.find_room(name)
        config = self._catalogue.config(self._settings, SystemRandom())
        game = self._rooms.game(room.game)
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

    async def reveal(self, name: str) -> RoomReport:
        report = await describe(self.store, await self.find_room(name), secrets=True)
        await self.record("show secrets", report.room)
        return report

    async def failures(self, text: str) -> list[Summary]:
        return await failures.listed(self.store, text)

    async def failure(self, failure: str) -> bytes:
        recording = await failures.recording(self.store, failure)
        await self.record("read failure", failure)
        return recording

    async def search(self, text: str) -> Hits:
        return await Search(self._catalogue, self.store, self._rooms, self._accounts["seats"]).find(text)

    async def close(self, name: str) -> str:
        return await self._act_on_room("close", _unescaped(name))

    async def release(self, name: str) -> str:
        try:
            room = str((await self.find_room(name)).room)
        except ApiError as error:
            if error.status != 404:
                raise
            raise ApiError("not_found", f"{error}. A quarantined room is closed for good") from None
        async with listening(self._settings) as roster:
            roster.require_releasable(room)
            await self._act_on_room("release", room)
            await roster.release(room)
        return room

    async def ban(self, account: str, *, banned: bool) -> str:
        user = user_typed(account)
        await self._act("ban" if banned else "unban", account.strip())
        return user

    async def retry(self, webhook: str | None) -> int:
        return await self._act("retry webhooks", webhook or ALL) or 0

    async def maintenance(self, switch: Switch | None) -> bool:
        if switch is None:
            return await self.actions.is_maintenance_on()
        await self._act("maintenance", str(switch))
        return switch is Switch.ON

    async def record(self, action: str, target: str) -> None:
        """For what only reads, which is worth doing even while Redis takes no writes."""
        with contextlib.suppress(StoreError):
            await self.actions.take(await self._plan(action, target))

    async def _plan(self, action: str, target: str) -> Plan:
        return await self.actions.plan(action, target, f"salas admin, on {socket.gethostname()}")

    async def _act(self, action: str, target: str) -> int | None:
        return await self._outcome(self.actions.take(await self._plan(action, target)))

    async def _act_on_room(self, action: str, name: str) -> str:
        async with running(real_bus(self._settings)) as bus:
            plan = await self._plan(action, name)
            await self._outcome(self.actions.take_on_room(plan, bus))
        return plan.action.target

    async def _outcome(self, taking: Awaitable[T]) -> T:
        try:
            return await taking
        except (StoreError, *FAILURES) as error:
            raise UnknownOutcome.after(self.store.cause_of(error.__cause__ or error).text) from None
        except ApiError as error:
            raise (UnknownOutcome.after(error) if error.status == 503 else error) from None

    async def find_room(self, name: str) -> Found:
        return await self._rooms.find(_unescaped(name))


def _unescaped(name: str) -> str:
    """Undoes `printable`, so that a name can be pasted from a list."""
    try:
        return name.encode("latin-1", "backslashreplace").decode("unicode_escape")
    except UnicodeError:
        raise StartupError("write a backslash in a room's code as two") from None


def run_admin(settings: Settings, operation: Callable[[Admin], Awaitable[T]]) -> T:
    async def run() -> T:
        admin = Admin(settings)
        try:
            return await operation(admin)
        except ApiError as error:
            raise StartupError(str(error)) from None
        except (StoreError, *FAILURES) as error:
            detail = error.__cause__ or error
            raise StartupError(without_password(f"{admin.store.cause_of(detail).text}: {detail}")) from None
        finally:
            await admin.store.client.aclose()

    logs.configure(settings.model_copy(update={"log_level": "error"}), "admin")
    return asyncio.run(run())


@app.command()
@with_locations
def rooms(
    settings: Settings,
    name: Annotated[str | None, typer.Argument(metavar="[GAME]", help="Only this game's.")] = None,
) -> None:
    """List the rooms, one to a line, each after its phase."""
    for room, phase in run_admin(settings, lambda admin: admin.list_rooms(name)):
        print(f"{phase:<10} {printable(room)}")


@app.command(context_settings=ANY_TEXT)
@with_locations
def find(
    settings: Settings,
    text: Annotated[str, typer.Argument(help="A room's code, or a player's name, subject or id.")],
) -> None:
    """List the rooms that have this code or this player."""
    hits = run_admin(settings, lambda admin: admin.search(text))
    for hit in hits.items:
        print(printable(f"{hit.phase:<10} {hit.room}  {', '.join(filter(None, hit.players))}".rstrip()))
    if not hits.items:
        raise StartupError("no open room has that code or that player")
    if hits.has_more:
        typer.echo("More rooms match than are listed.", err=True)


@app.command()
@with_locations
def show(
    settings: Settings,
    room: RoomName,
    secrets: Annotated[
        bool, typer.Option("--secrets", help="Show its seats, recent events and whole state instead.")
    ] = False,
) -> None:
    """Print a room as JSON. Its state is what a spectator would see: no secrets."""
    report: object = run_admin(settings, lambda admin: admin.reveal(room) if secrets else admin.inspect(room))
    print(json.dumps(msgspec.json.decode(msgspec.json.encode(report)), indent=2))


@app.command()
@with_locations
def close(settings: Settings, room: RoomName) -> None:
    """Close a room and tell its players. A match in progress gets no result."""
    print(f"Closed {printable(run_admin(settings, lambda admin: admin.close(room)))}.")


@app.command()
@with_locations
def maintenance(
    settings: Settings,
    switch: Annotated[Switch | None, typer.Argument(case_sensitive=False, help="Leave out to ask.")] = None,
) -> None:
    """While this is on, no new room opens, and running games go on."""
    is_on = run_admin(settings, lambda admin: admin.maintenance(switch))
    print("Maintenance is on: no new room opens." if is_on else "Maintenance is off.")


@app.command()
@with_locations
def release(settings: Settings, room: RoomName) -> None:
    """Take a room out of the slow queue, and forget its failures."""
    print(f"Released {printable(run_admin(settings, lambda admin: admin.release(room)))}.")


@app.command(context_settings=ANY_TEXT)
@with_locations
def ban(settings: Settings, account: Account) -> None:
    """Disconnect a user, and keep them out."""
    print(f"Banned {run_admin(settings, lambda admin: admin.ban(account, banned=True))}.")


@app.command(context_settings=ANY_TEXT)
@with_locations
def unban(settings: Settings, account: Account) -> None:
    """Lift a user's ban."""
    print(f"Lifted the ban on {run_admin(settings, lambda admin: admin.ban(account, banned=False))}.")


@app.command("webhooks")
@with_locations
def list_webhooks(settings: Settings) -> None:
    """List the webhooks that are next to be tried."""
    backlog = run_admin(settings, lambda admin: webhooks.waiting(admin.store))
    for each in backlog.items:
        print(f"{each.id}  {each.type:<17}  {each.age_seconds:>7.0f} s old  {printable(each.room)}")
    print(f"{backlog.total:,} waiting.")


@app.command()
@with_locations
def retry(
    settings: Settings, webhook: Annotated[str, typer.Argument(metavar="ID", help="A webhook's id, or all.")]
) -> None:
    """Have a webhook, or all of them, tried again now."""
    wanted = webhook.strip().lower()
    count = run_admin(settings, lambda admin: admin.retry(None if wanted == "all" else wanted))
    print(f"{count:,} to be tried again now.")


@app.command("actions")
@with_locations
def list_actions(settings: Settings) -> None:
    """List what operators have lately done, here and in the console."""
    for each in reversed(run_admin(settings, lambda admin: admin.actions.recent())):
        print(printable(f"{each.at:%Y-%m-%dT%H:%M:%SZ}  {each.action} {each.target}  ({each.operator})"))


app.command()(status)


@app.command("failures", context_settings=ANY_TEXT)
@with_locations
def list_failures(
    settings: Settings, text: Annotated[str, typer.Argument(help="An error id, a room or a user.")] = ""
) -> None:
    """List the rules that have lately failed, with the ids for `salas replay`."""
    found = run_admin(settings, lambda admin: admin.failures(text))
    for each in found:
        when = f"{moment(each.at):%Y-%m-%d %H:%M:%S}"
        print(each.id, when, *map(printable, (each.room, each.rule, each.error, each.user)), sep="\t")
    if not found:
        print("There is none.")
