-- KEYS: the notices by their numbers, and by when each expires. ARGV: a notice, and for how many milliseconds.
-- A number is at least a hundred times the time, so that gateways' cursors stay good if these keys go.
local now = now_ms()
for _, old in ipairs(redis.call('ZRANGEBYSCORE', KEYS[2], '-inf', now, 'LIMIT', 0, 100)) do
  redis.call('ZREM', KEYS[1], old)
  redis.call('ZREM', KEYS[2], old)
end
if not redis.call('ZSCORE', KEYS[1], ARGV[1]) then
  local last = tonumber(redis.call('ZRANGE', KEYS[1], -1, -1, 'WITHSCORES')[2] or 0)
  redis.call('ZADD', KEYS[1], string.format('%.0f', math.max(last + 1, now * 100)), ARGV[1])
  redis.call('ZADD', KEYS[2], now + ARGV[2], ARGV[1])
end
local longest = tonumber(redis.call('ZRANGE', KEYS[2], -1, -1, 'WITHSCORES')[2]) - now
for _, key in ipairs(KEYS) do
  redis.call('PEXPIRE', key, string.format('%.0f', longest))
end
