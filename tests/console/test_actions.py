"""An action that is delayed or repeated takes effect once, undoes no later one, and is listed once."""

from random import Random

import msgspec
import pytest

from salas import Player
from salas.games import sketchrace
from salas_cli.admin import Admin
from salas_cli.launcher import start_redis
from services import accounts
from services.gateway.console.api import Call, ConsoleApi
from services.rooms.transaction.decide import Decider, DecideRequest, Job
from services.rooms.transaction.room import Policy
from services.rooms.watchdog import Watchdog
from shared.accounts import user_named
from shared.actions import UnknownOutcome
from shared.api import ApiError
from shared.catalogue import Catalogue
from shared.messages import ClientEvent, Close, Join, Release, RoomId
from shared.settings import load
from shared.store import StoreError
from shared.store.heartbeats import ClusterHealth
from shared.store.rooms import Rooms
from shared.time_limit import CPU_TIMER

ROOM = RoomId("sketchrace", "studio")
GAMES = Catalogue([sketchrace.game])


@pytest.fixture(scope="module")
async def redis(launcher):
    redis = await start_redis(launcher, ["appendonly no"])
    yield redis
    await redis.kill()


@pytest.fixture
async def admin(redis):
    admin = Admin(load(redis_url=redis.url))
    await admin.store.client.flushall()
    yield admin
    await admin.store.client.aclose()


async def listed(admin):
    return [f"{each.action} {each.target}" for each in await admin.actions.recent()]


async def banned(admin):
    changes = await accounts.handlers(GAMES, None, admin.store)["changes"]({"bans": "0", "notices": "0"})
    return [user for user, is_banned in changes.banned.items() if is_banned]


async def work(admin, command):
    """What a rooms worker does with a command."""
    rooms = Rooms(admin.store)
    stored, now = (await rooms.load([ROOM]))[ROOM]
    decider = Decider(GAMES, Policy.of(load(), GAMES, Random(0)), admin.store.keys)
    job, version = Job(ROOM, stored, now, [("gateway", command)], None, []), Random(stored).getrandbits(40)
    request = DecideRequest([job], version, ClusterHealth(gateways={"gateway": 0}), None)
    [commit] = decider.decide(request, Watchdog(CPU_TIMER, 0))
    assert not await rooms.commit([commit.write], version)


async def enter(admin, name):
    event = ClientEvent("join", b'{"roomId": "studio"}', None)
    await work(admin, Join(*ROOM, name, 1, Player(name), event, "any", False, False))


async def test_a_late_switch_of_maintenance_undoes_no_later_one(admin):
    late, on, off = [await admin.actions.plan("maintenance", to, "Eva") for to in ("on", "on", "off")]
    for plan in (on, off, on):
        await admin.actions.take(plan)
    with pytest.raises(ApiError, match="a later action has overtaken maintenance on"):
        await admin.actions.take(late)
    assert not await admin.maintenance(None)
    assert await listed(admin) == ["maintenance off", "maintenance on"]


async def test_a_late_ban_undoes_no_later_lifting(admin):
    late, ban, lift = [await admin.actions.plan(name, "sub:ana", "Eva") for name in ("ban", "ban", "unban")]
    for plan in (ban, lift, ban):
        await admin.actions.take(plan)
    with pytest.raises(ApiError, match="a later action has overtaken ban sub:ana"):
        await admin.actions.take(late)
    assert (await banned(admin), await listed(admin)) == ([], ["unban sub:ana", "ban sub:ana"])


@pytest.mark.parametrize("typed", ["sub: ana", " Sub:ana "])
async def test_a_subject_is_banned_however_it_is_typed(admin, typed):
    await admin.ban(typed, banned=True)
    assert await banned(admin) == [user_named("sub:ana")]


async def test_a_repeated_retry_is_listed_once(admin):
    plan = await admin.actions.plan("retry webhooks", "all", "Eva")
    await admin.actions.take(plan)
    await admin.actions.take(plan)
    assert await listed(admin) == ["retry webhooks all"]


async def test_the_commit_lists_a_close_which_spares_the_next_room_of_that_name(admin):
    await enter(admin, "ana")
    release, close, late = [
        await admin.actions.plan(name, "sketchrace: Studio", "Eva") for name in ("release", "close", "close")
    ]
    for _ in range(2):
        await work(admin, Release(*ROOM, release.action, release.next_seat))
    await work(admin, Close(*ROOM, close.action, close.next_seat))
    await enter(admin, "ben")
    for plan in (close, late):
        await work(admin, Close(*ROOM, plan.action, plan.next_seat))
    # A matchmaker that is asked again has nothing to send.
    await admin.actions.take_on_room(close, bus=None)
    with pytest.raises(ApiError, match="have since left it"):
        await admin.actions.take_on_room(late, bus=None)
    assert [seat.player.id for seat in (await admin.find_room(str(ROOM))).record.state.seats] == ["ben"]
    assert await listed(admin) == [f"close {ROOM}", f"release {ROOM}"]


async def test_salas_admin_says_so_when_an_answer_from_redis_is_lost(admin, monkeypatch):
    async def take_and_lose_the_answer(plan):
        await take(plan)
        raise StoreError from TimeoutError()

    take = admin.actions.take
    monkeypatch.setattr(admin.actions, "take", take_and_lose_the_answer)
    with pytest.raises(UnknownOutcome):
        await admin.ban("sub:ana", banned=True)
    assert await listed(admin) == ["ban sub:ana"]


@pytest.mark.parametrize(("stalls_at", "status"), [("plan", 503), ("take", 504)])
async def test_the_console_calls_it_a_failure_only_if_nothing_can_follow(admin, stalls_at, status):
    async def query(name, **given):
        if name == stalls_at:
            raise ApiError("unavailable", "No matchmaker answered in time")
        return msgspec.json.encode(await admin.actions.plan(*given.values()))

    console = ConsoleApi(None, None)
    console._query = query
    with pytest.raises(ApiError) as raised:
        await console.actions["maintenance"](Call("127.0.0.1", {"switch": "on"}))
    assert raised.value.status == status
