"""What an operator reads and changes in Redis. `salas admin` calls it, and matchmakers do for the console.

rooms     finds a room by its name, and sends it commands
room      describes one: its seats, timers and recent events
moves     tells who made each of its commits, and what all its players saw
people    says what a user is called
search    finds rooms by a code, a name or a subject
failures  lists the rules that have failed, and reads what it takes to replay one
webhooks  lists those that wait, and has them tried again
actions   what an operator can do, and the list of what has been done
"""

from collections.abc import Mapping
from functools import partial

import msgspec

from salas.engine.recording import Recording
from services.admin import failures, room, webhooks
from services.admin.actions import Actions
from services.admin.people import People
from services.admin.rooms import RoomAdmin
from services.admin.search import Search
from shared.actions import Plan
from shared.api import ApiError
from shared.bus import Bus
from shared.catalogue import Catalogue
from shared.queries import Handler, Parameters
from shared.settings import Settings
from shared.store import Store, StoreError
from shared.store.client import FAILURES


def handlers(
    settings: Settings, catalogue: Catalogue, bus: Bus, store: Store, others: Mapping[str, Handler]
) -> dict[str, Handler]:
    """The console's queries. `others` are the handlers of accounts and history."""
    rooms = RoomAdmin(settings, catalogue, store)
    search = Search(catalogue, store, rooms, others["seats"])
    people = People(rooms, others["seats"], others["player"])
    actions = Actions(store, rooms, others["ban"])

    async def take(given: Parameters) -> object:
        plan = msgspec.json.decode(given["plan"], type=Plan)
        if plan.action.action in ("close", "release"):
            await actions.take_on_room(plan, bus)
            return None
        return await actions.take(plan)

    async def describe(given: Parameters) -> object:
        found = await rooms.find(given["room"])
        return await room.describe(store, found, int(given["after"]), secrets=bool(given["secrets"]))

    async def failure(given: Parameters) -> object:
        return msgspec.msgpack.decode(await failures.recording(store, given["id"]), type=Recording)

    by_name: dict[str, Handler] = {
        "failures": lambda given: failures.listed(store, given["text"]),
        "failure": failure,
        "search": lambda given: search.find(given["text"]),
        "room": describe,
        "people": lambda given: people.find(msgspec.json.decode(given["accounts"], type=list[str])),
        "webhooks": lambda _: webhooks.waiting(store),
        "plan": lambda given: actions.plan(given["action"], given["target"], given["operator"]),
        "take": take,
        "actions": lambda _: actions.recent(),
    }
    return {f"admin.{name}": partial(_naming_failures, store, handler) for name, handler in by_name.items()}


async def _naming_failures(store: Store, handler: Handler, parameters: Parameters) -> object:
    """A player's query is dropped and repeated while Redis fails. An operator wants to know why."""
    try:
        return await handler(parameters)
    except (StoreError, *FAILURES) as error:
        raise ApiError("unavailable", store.cause_of(error.__cause__ or error).text) from None
