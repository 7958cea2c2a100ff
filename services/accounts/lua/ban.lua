-- KEYS: the bans, and their changes. ARGV: a user, 1 to ban or 0, and when that was asked for.
-- A request that was held up does not undo a later one. A change's number is at least the time, so that
-- gateways' cursors stay good even if Redis loses these keys.
local stored = redis.call('HGET', KEYS[1], ARGV[1])
if stored and tonumber(string.sub(stored, 3)) >= tonumber(ARGV[3]) then
  return
end
local time = redis.call('TIME')
local last = tonumber(redis.call('ZRANGE', KEYS[2], -1, -1, 'WITHSCORES')[2] or 0)
local number = math.max(last + 1, time[1] * 1000 + math.floor(time[2] / 1000))
redis.call('HSET', KEYS[1], ARGV[1], ARGV[2] .. ' ' .. ARGV[3])
redis.call('ZADD', KEYS[2], string.format('%.0f', number), ARGV[1])
