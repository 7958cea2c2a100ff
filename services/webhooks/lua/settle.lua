-- KEYS: a queue. ARGV: a webhook, and in how many milliseconds to try it again, or 0 to remove it.
if ARGV[2] == '0' then
  return redis.call('ZREM', KEYS[1], ARGV[1])
end
return redis.call('ZADD', KEYS[1], 'XX', now_ms() + ARGV[2], ARGV[1])
