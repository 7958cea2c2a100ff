"""What an operator can do, in two steps, and the list of what has been done.

`plan` changes nothing, so if it fails, the action has failed. `take` may be delayed or repeated, and if it
gets no answer, the outcome is unknown.
"""

from datetime import UTC, datetime

import msgspec

from services.admin import webhooks
from services.admin.rooms import Found, RoomAdmin, printable
from shared.accounts import user_typed
from shared.actions import MAX_ACTIONS, Action, Plan, actions_key
from shared.api import ApiError
from shared.bus import Bus
from shared.messages import Close, Release, RoomId
from shared.queries import Handler
from shared.store import Script, Store
from shared.store.client import Call

ALL = "all"

_MAINTENANCE = Script("maintenance")
_FIRST = Script("first", __package__)
_RECORD = Script("record", __package__)
_TIME = Script("time", __package__)


class Actions:
    def __init__(self, store: Store, rooms: RoomAdmin, change_ban: Handler) -> None:
        self._store = store
        self._rooms = rooms
        self._change_ban = change_ban

    async def plan(self, name: str, target: str, operator: str) -> Plan:
        found: Found | None = None
        if name in ("close", "release"):
            found = await self._rooms.find(target)
            target = str(found.room)
        # Operators' machines may disagree about the time, and so about which action is the later.
        seconds, microseconds = await self._store.run_one(_TIME, [self._store.keys.actions])
        at = datetime.fromtimestamp(int(seconds), UTC).replace(microsecond=int(microseconds))
        return Plan(Action(at, name, target, operator), found.record.state.next_seat if found else 0)

    async def take(self, plan: Plan) -> int | None:
        """Any action but one on a room. A retry returns how many webhooks it found."""
        action, store = plan.action, self._store
        match action.action:
            case "ban" | "unban":
                change = {"user": user_typed(action.target), "banned": str(int(action.action == "ban"))}
                change |= {"issued": repr(action.issued), "action": action.entry.decode()}
                _require_latest(action, await self._change_ban(change))
            case "maintenance":
                keys = [store.keys.maintenance, self._key("pulse")]
                arguments = action.target, action.issued, action.entry, MAX_ACTIONS
                _require_latest(action, await store.run_one(_MAINTENANCE, keys, *arguments))
            case "retry webhooks":
                return await self._retry(action)
            case _:
                await self._record(action)
        return None

    async def take_on_room(self, plan: Plan, bus: Bus) -> None:
        """A rooms worker lists it, in the room's commit."""
        action, room = plan.action, RoomId.parse(plan.action.target)
        command = (Close if action.action == "close" else Release)(*room, action, plan.next_seat)
        await self._rooms.send(command, bus, lambda: self._is_listed(action, self._store.keys.tag(room)))

    async def is_maintenance_on(self) -> bool:
        return bool(await self._store.client.exists(self._store.keys.maintenance))

    async def recent(self) -> list[Action]:
        """The latest first."""
        by_room = self._store.tag_groups
        groups = [*([self._key(tag) for tag in group] for group in by_room)]
        groups += [[self._key(tag)] for tag in ("admin", "bans", "pulse")]
        calls: list[Call] = [(keys, (MAX_ACTIONS,)) for keys in groups]
        entries = [entry for *_, first in await self._store.run(_FIRST, calls) for entry, _ in first]
        actions = [msgspec.json.decode(entry, type=Action) for entry in entries]
        return sorted(actions, key=lambda action: action.at, reverse=True)[:MAX_ACTIONS]

    async def _retry(self, action: Action) -> int:
        """The queues are under many tags, so this alone is listed just after it has been done."""
        if await self._is_listed(action, "admin"):
            return 0
        count = await webhooks.retry(self._store, None if action.target == ALL else action.target)
        await self._record(action)
        return count

    async def _record(self, action: Action) -> None:
        await self._store.run_one(_RECORD, [self._key("admin")], action.issued, action.entry, MAX_ACTIONS)

    async def _is_listed(self, action: Action, tag: int | str) -> bool:
        return await self._store.client.zscore(self._key(tag), action.entry) is not None

    def _key(self, tag: int | str) -> str:
        return actions_key(self._store.keys.prefix, tag)


def _require_latest(action: Action, took_effect: object) -> None:
    if not took_effect:
        raise ApiError("refused", f"a later action has overtaken {action.action} {printable(action.target)}")
