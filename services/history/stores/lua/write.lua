-- Changes history if it is still at the expected version. Returns 1 if it was.
-- KEYS: history's entries and its index.
-- ARGV: the expected version, the number of arguments for each of the four commands, then those arguments.
if (redis.call('HGET', KEYS[1], 'version') or '') ~= ARGV[1] then
  return 0
end

-- Lua can pass only so many arguments in one call. An even number keeps pairs together.
local CHUNK = 1000
local at = 6
for n, step in ipairs({{'HDEL', KEYS[1]}, {'ZREM', KEYS[2]}, {'HSET', KEYS[1]}, {'ZADD', KEYS[2]}}) do
  local last = at + tonumber(ARGV[n + 1]) - 1
  for first = at, last, CHUNK do
    redis.call(step[1], step[2], unpack(ARGV, first, math.min(first + CHUNK - 1, last)))
  end
  at = last + 1
end
return 1
