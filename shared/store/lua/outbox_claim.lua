-- Claims due entries by putting them off: if this process dies now, they simply come due again.
-- KEYS: outboxes. ARGV: for how many milliseconds, and the most to take in all.
-- Returns the time, how many entries they hold, and for each one taken its outbox's position and itself.
local now = now_ms()
local waiting, taken = 0, {}
for i, key in ipairs(KEYS) do
  local length, wanted = redis.call('ZCARD', key), ARGV[2] - #taken
  waiting = waiting + length
  if length > 0 and wanted > 0 then
    for _, entry in ipairs(redis.call('ZRANGEBYSCORE', key, '-inf', now, 'LIMIT', 0, wanted)) do
      redis.call('ZADD', key, now + ARGV[1], entry)
      taken[#taken + 1] = {i, entry}
    end
  end
end
return {now, waiting, taken}
