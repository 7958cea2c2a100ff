#!lua flags=no-writes
-- KEYS: lobbies. ARGV: a time, and a limit.
-- Returns for each lobby the rooms listed at that very time, then up to the limit of later ones: codes and
-- times, in turn.
local found = {}
for i, key in ipairs(KEYS) do
  local ties = redis.call('ZCOUNT', key, ARGV[1], ARGV[1])
  found[i] = redis.call('ZRANGEBYSCORE', key, ARGV[1], '+inf', 'WITHSCORES', 'LIMIT', 0, ties + ARGV[2])
end
return found
