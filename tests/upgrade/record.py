"""Writes the rooms that each release stores for `matches`: `pytest tests/upgrade/record.py`."""

import json
from base64 import b64encode
from pathlib import Path

from redis.asyncio import Redis

from tests.upgrade.matches import all_matches, step


async def test_record(site):
    await site.start_old("up")
    matches = all_matches(site)
    await step(matches)
    await step(matches)
    async with Redis.from_url(site.old.settings["redis_url"]) as redis:
        keys = await redis.keys(f"{site.old.settings['prefix']}:*:room:*")
        rooms = {key.decode().partition(":room:")[2]: await redis.hget(key, "r") for key in keys}
    texts = {room: b64encode(record).decode() for room, record in sorted(rooms.items())}
    with Path(__file__).with_name(f"rooms-{site.release.commit}.json").open("x") as file:
        print(json.dumps(texts, indent=1), file=file)
    for match in matches:
        await match.aclose()
