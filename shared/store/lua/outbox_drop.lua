-- KEYS: outboxes. ARGV: for how many milliseconds an entry may be overdue.
-- Returns how many entries it dropped, and how many are left.
local oldest = now_ms() - ARGV[1]
local dropped, waiting = 0, 0
for _, key in ipairs(KEYS) do
  dropped = dropped + redis.call('ZREMRANGEBYSCORE', key, '-inf', oldest)
  waiting = waiting + redis.call('ZCARD', key)
end
return {dropped, waiting}
