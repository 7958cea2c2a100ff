"""The snapshot that the first release kept in a data folder opens whole.

That release wrote rooms.msgpack. In it, Ana has beaten Ben at noughts, in a match that history has yet to
record, and each has made one move in another.
"""

import time
from pathlib import Path
from random import Random

import msgspec
import pytest

from salas_cli.embedded import EmbeddedRedis
from shared.errors import StartupError
from tests.backend.steps import Receiver, play_noughts, resume, settings_for, sign_in
from tests.features.steps import Api
from tests.stored.snapshot import contents, same_as

SNAPSHOT = Path(__file__).with_name("rooms.msgpack").read_bytes()
WRITTEN = 1_798_900_663
ROOM = {"game": "noughts", "code": "9VTYLJ"}


async def test_every_key_is_imported_once(tmp_path, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: WRITTEN)
    stored = {name: (value, expires) for name, _, value, expires in msgspec.msgpack.decode(SNAPSHOT)["keys"]}
    (tmp_path / "rooms.msgpack").write_bytes(SNAPSHOT)
    with EmbeddedRedis("salas", tmp_path) as redis:
        assert await contents(redis.store.client) == same_as(stored)
        await redis.store.client.delete(stored.popitem()[0])
    with EmbeddedRedis("salas", tmp_path) as redis:
        assert await contents(redis.store.client) == same_as(stored)

    # As after a rollback to that release.
    (tmp_path / "rooms.msgpack").write_bytes(SNAPSHOT)
    with pytest.raises(StartupError, match="both"), EmbeddedRedis("salas", tmp_path):
        pass


def test_a_damaged_snapshot_is_named_and_left_alone(tmp_path):
    refused = 0
    for at in [*range(60), *Random(1).sample(range(60, len(SNAPSHOT)), 40)]:
        (folder := tmp_path / str(at)).mkdir()
        path = folder / "rooms.msgpack"
        path.write_bytes(changed := SNAPSHOT[:at] + bytes([SNAPSHOT[at] ^ 0x21]) + SNAPSHOT[at + 1 :])
        try:
            with EmbeddedRedis("salas", folder):
                pass
        except StartupError as error:
            refused += 1
            assert f"{path} is damaged" in str(error) and path.read_bytes() == changed
    assert refused


async def test_its_matches_go_on(deploy, clients, http, tmp_path):
    # However long ago it was written, nothing has expired. The time since then is an outage.
    snapshot = msgspec.msgpack.decode(SNAPSHOT)
    for key in snapshot["keys"]:
        key[3] = -1
    (tmp_path / "rooms.msgpack").write_bytes(msgspec.msgpack.encode(snapshot))
    async with Receiver() as receiver:
        deployment = await deploy(
            prefix="salas", data_dir=tmp_path, api_private_matches=True, **settings_for(receiver)
        )
        pair = [await sign_in(clients.on(deployment).stock, subject) for subject in ("ana", "ben")]
        for player in pair:
            await resume(player, ROOM)
        await play_noughts(*pair, squares=(1, 4, 2))
        await Api(http, deployment).matches_of(pair[0], 2)
