"""What the console's pages ask for and do. All that is in Redis is asked of a matchmaker."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Mapping
from typing import NamedTuple

import msgspec
import structlog

from services.gateway.api import calls
from services.gateway.connection.registry import ConnectionRegistry
from services.gateway.console.overview import overview
from services.gateway.console.roster import Roster
from shared.accounts import user_typed
from shared.actions import Plan, UnknownOutcome
from shared.api import ApiError

QUERY_SECONDS = 8
GAUGE_SECONDS = 8
"""How long the timers may take to report a change of the maintenance switch."""
REVEAL_SECONDS = 600
"""A page that keeps showing a room's secrets is logged again this often."""
MAX_BANS = 500

log = structlog.get_logger()


class Call(NamedTuple):
    address: str
    parameters: Mapping[str, str]

    def get(self, name: str) -> str:
        return self.parameters.get(name, "")


Endpoint = Callable[[Call], Awaitable[object]]


class ConsoleApi:
    def __init__(self, registry: ConnectionRegistry, roster: Roster) -> None:
        self._registry = registry
        self._roster = roster
        self._maintenance = False, 0.0
        self._revealed: dict[tuple[str, str], float] = {}
        self.reads: dict[str, Endpoint] = {
            "overview": self._overview,
            "search": lambda call: self._query("search", text=call.get("text")),
            "room": self._room,
            "people": self._people,
            "bans": self._bans,
            "failures": lambda call: self._query("failures", text=call.get("text")),
            "failure": self._failure,
            "webhooks": lambda _: self._query("webhooks"),
            "actions": lambda _: self._query("actions"),
        }
        self.actions: dict[str, Endpoint] = {
            "close": self._close,
            "release": self._release,
            "ban": lambda call: self._ban(call, banned=True),
            "unban": lambda call: self._ban(call, banned=False),
            "retry": self._retry,
            "maintenance": self._switch_maintenance,
        }

    # Reading

    async def _overview(self, _call: Call) -> object:
        is_on, until = self._maintenance
        return overview(self._roster, is_on if self._registry.now() < until else None)

    async def _room(self, call: Call) -> object:
        room, after, now = call.get("room"), call.get("after") or "0", self._registry.now()
        if not (after.isascii() and after.isdigit() and len(after) < 16):
            raise ApiError("bad_request", "`after` must be the number of a commit")
        secrets = "1" if call.get("secrets") == "1" else ""
        report = await self._query("room", room=room, after=after, secrets=secrets)
        # A page leaves out `after` when it starts to show the secrets.
        if secrets and (not call.get("after") or self._revealed.get((call.address, room), 0) < now):
            await self._act(call, "show secrets", room)
            self._revealed = {key: until for key, until in self._revealed.items() if until > now}
            self._revealed[call.address, room] = now + REVEAL_SECONDS
        return report

    async def _failure(self, call: Call) -> object:
        recording = await self._query("failure", id=call.get("id"))
        await self._act(call, "read failure", call.get("id"))
        return recording

    async def _people(self, call: Call) -> object:
        try:
            msgspec.json.decode(accounts := call.get("accounts"), type=list[str])
        except msgspec.DecodeError:
            raise ApiError("bad_request", "`accounts` must be a list of texts, as JSON") from None
        return await self._query("people", accounts=accounts)

    async def _bans(self, call: Call) -> object:
        """All, or those among `users`."""
        banned = self._registry.feed.banned
        users = banned.intersection(call.get("users").split(",")) if "users" in call.parameters else banned
        return {"total": len(users), "items": sorted(users)[:MAX_BANS]}

    # Acting

    async def _close(self, call: Call) -> None:
        room, _ = await self._act(call, "close", call.get("room"))
        await self._roster.forget_room(room)

    async def _release(self, call: Call) -> None:
        self._require_bus()
        self._roster.require_releasable(call.get("room"))
        room, _ = await self._act(call, "release", call.get("room"))
        await self._roster.release(room)

    async def _ban(self, call: Call, *, banned: bool) -> None:
        user_typed(account := call.get("account").strip())
        await self._act(call, "ban" if banned else "unban", account)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(calls.QUERY_SECONDS):
                await self._registry.feed.update()

    async def _retry(self, call: Call) -> object:
        _, count = await self._act(call, "retry webhooks", call.get("webhook") or "all")
        return count

    async def _switch_maintenance(self, call: Call) -> None:
        if (switch := call.get("switch")) not in ("on", "off"):
            raise ApiError("bad_request", "`switch` must be on or off")
        await self._act(call, "maintenance", switch)
        self._maintenance = switch == "on", self._registry.now() + GAUGE_SECONDS

    async def _act(self, call: Call, action: str, target: str) -> tuple[str, msgspec.Raw]:
        """Returns the target as Salas names it, and the result."""
        entry = log.bind(action=action, target=target, address=call.address)
        try:
            operator = f"console, from {call.address}"
            plan = await self._query("plan", action=action, target=target, operator=operator)
            result = await self._take(plan)
        except ApiError as error:
            outcome = "has an unknown outcome" if isinstance(error, UnknownOutcome) else "failed"
            entry.warning(f"an operator's action {outcome}", reason=str(error))
            raise
        entry.warning("an operator acted")
        return msgspec.json.decode(plan, type=Plan).action.target, result

    async def _take(self, plan: msgspec.Raw) -> msgspec.Raw:
        try:
            return await self._query("take", plan=bytes(plan).decode())
        except ApiError as error:
            if error.status != 503:
                raise
            raise UnknownOutcome.after(str(error).removesuffix(": try again shortly")) from None

    async def _query(self, name: str, **parameters: str) -> msgspec.Raw:
        self._require_bus()
        document = await calls.query(self._registry, f"admin.{name}", parameters, QUERY_SECONDS)
        if document.status != 200:
            problem = msgspec.json.decode(document.body)["error"]
            raise ApiError(problem["code"], problem["message"], status=document.status)
        return msgspec.Raw(document.body)

    def _require_bus(self) -> None:
        if reason := self._registry.bus.not_ready_reason():
            raise ApiError("unavailable", f"{reason}. Meanwhile, salas admin works through Redis")
