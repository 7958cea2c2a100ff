-- KEYS: the bans, their changes, and the operators' actions on them.
-- ARGV: a user, 1 to ban or 0, when that was asked for, an operator's action or nothing, and how many to keep.
-- Returns whether the request has taken effect, now or before.
-- A request that was held up does not undo a later one. A change's number is at least the time, so that
-- gateways' cursors stay good even if Redis loses these keys.
local stored = redis.call('HGET', KEYS[1], ARGV[1])
if stored and tonumber(string.sub(stored, 3)) >= tonumber(ARGV[3]) then
  return redis.call('ZSCORE', KEYS[3], ARGV[4]) and 1 or 0
end
local last = tonumber(redis.call('ZRANGE', KEYS[2], -1, -1, 'WITHSCORES')[2] or 0)
local number = math.max(last + 1, now_ms())
redis.call('HSET', KEYS[1], ARGV[1], ARGV[2] .. ' ' .. ARGV[3])
redis.call('ZADD', KEYS[2], string.format('%.0f', number), ARGV[1])
if ARGV[4] ~= '' then
  redis.call('ZADD', KEYS[3], ARGV[3], ARGV[4])
  redis.call('ZREMRANGEBYRANK', KEYS[3], 0, -1 - ARGV[5])
end
return 1
