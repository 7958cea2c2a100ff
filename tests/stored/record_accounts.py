"""Writes a snapshot with accounts and a database: `pytest tests/stored/record_accounts.py`."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from shared.store.records import EXTENDED_FORMAT
from tests.backend.steps import Backend, Receiver, play_noughts, resume, settings_for, sign_in
from tests.features.steps import Api
from tests.stored.snapshot import dump


async def test_record(deploy, servers, clients, http, tmp_path):
    deployment = await deploy(servers, prefix="accounts", data_dir=tmp_path, **settings_for(Receiver()))
    backend, players = Backend(http, deployment), clients.on(deployment)
    pair = [await sign_in(players.stock, subject, name=subject.title()) for subject in ("ana", "ben")]
    for key, squares in (("finished", (0, 3, 1, 4, 2)), ("open", (0, 3))):
        room = await backend.create("ana", "ben", key=key)
        for player in pair:
            await resume(player, room)
        await play_noughts(*pair, squares=squares)
    await Api(http, deployment).matches_of(pair[0])
    await backend.call("PUT", "users/sub:cheat/ban")
    await deployment.stop()

    with closing(sqlite3.connect(tmp_path / "history.sqlite")) as database:
        sql = list(database.iterdump())
    snapshot = {"room": room, "sql": sql, "keys": await dump(servers.urls["redis_url"], "accounts")}
    with Path(__file__).with_name(f"format-{EXTENDED_FORMAT}.json").open("x") as file:
        json.dump(snapshot, file, indent=1)
