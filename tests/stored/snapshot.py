"""A deployment's keys as JSON, in a form that does not depend on the version of Redis."""

from base64 import b64decode, b64encode

import pytest
from redis.asyncio import Redis


def _text(value):
    return b64encode(value).decode()


async def dump(url, prefix):
    keys = {}
    async with Redis.from_url(url) as redis:
        for key in sorted(await redis.keys(f"{prefix}:*")):
            match kind := (await redis.type(key)).decode():
                case "hash":
                    value = [
                        [_text(field), _text(v)] for field, v in sorted((await redis.hgetall(key)).items())
                    ]
                case "zset":
                    value = [
                        [_text(member), s] for member, s in await redis.zrange(key, 0, -1, withscores=True)
                    ]
                case "list":
                    value = [_text(item) for item in await redis.lrange(key, 0, -1)]
            keys[key.decode().removeprefix(prefix)] = {kind: value}
    return keys


async def restore(url, prefix, keys):
    async with Redis.from_url(url) as redis:
        await restore_to(redis, prefix, keys)


async def restore_to(redis, prefix, keys):
    for key, stored in keys.items():
        match stored:
            case {"hash": fields}:
                await redis.hset(prefix + key, mapping={b64decode(f): b64decode(v) for f, v in fields})
            case {"zset": members}:
                await redis.zadd(prefix + key, {b64decode(member): score for member, score in members})
            case {"list": items}:
                await redis.rpush(prefix + key, *map(b64decode, items))


async def contents(redis):
    """Each key's value and the time at which it expires."""
    keys = {}
    for key in await redis.keys():
        match await redis.type(key):
            case b"hash":
                value = await redis.hgetall(key)
            case b"zset":
                value = dict(await redis.zrange(key, 0, -1, withscores=True))
            case b"list":
                value = await redis.lrange(key, 0, -1)
            case _:
                value = await redis.get(key)
        keys[key] = value, await redis.pexpiretime(key)
    return keys


def same_as(keys):
    """fakeredis keeps times as floats, so one may come back a millisecond off."""
    return {key: (value, pytest.approx(expires, abs=2)) for key, (value, expires) in keys.items()}
