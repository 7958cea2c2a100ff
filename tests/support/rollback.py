"""Copies all of a private Redis, and puts the copy back, each in one step."""

from redis.asyncio import Redis

_SAVE = """
local saved = {}
for _, key in ipairs(redis.call('KEYS', '*')) do
  for _, part in ipairs({key, math.max(0, redis.call('PTTL', key)), redis.call('DUMP', key)}) do
    saved[#saved + 1] = part
  end
end
return saved
"""
_RESTORE = """
redis.call('FLUSHDB')
for i = 1, #ARGV, 3 do
  redis.call('RESTORE', ARGV[i], ARGV[i + 1], ARGV[i + 2])
end
"""


async def save(server):
    async with Redis.from_url(server.url, socket_timeout=30) as client:
        return await client.eval(_SAVE, 0)


async def restore(server, saved):
    async with Redis.from_url(server.url, socket_timeout=30) as client:
        await client.eval(_RESTORE, 0, *saved)
