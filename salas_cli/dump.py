"""`salas admin dump`: saves a live room, so that a test can play on from it."""

import msgspec

from salas.testing.dump import FORMAT, Dump
from salas_cli.admin import Admin, RoomName, run_admin
from salas_cli.flags import with_locations
from services.rooms.transaction.log import pinned_events
from shared import catalogue
from shared.settings import Settings
from shared.store.rooms import Rooms


@with_locations
def dump(settings: Settings, room: RoomName) -> None:
    """Print a whole room, with its players' secrets, for `Arena.load`."""
    saved = run_admin(settings, lambda admin: _read(admin, settings, room))
    print(msgspec.json.format(msgspec.json.encode(saved)).decode())


async def _read(admin: Admin, settings: Settings, name: str) -> Dump:
    room, record, now = await admin.find_room(name)
    await admin.record("dump", str(room))
    return Dump(
        format=FORMAT,
        game=room.game,
        code=room.code,
        now=now,
        revision=record.log.head.number,
        settings=catalogue.load(settings).settings_of(room.game, settings),
        room=record.state,
        pinned=pinned_events(await Rooms(admin.store).pinned(room, record.pins)),
        away_until={binding.seat: binding.expires for binding in record.bindings},
    )
