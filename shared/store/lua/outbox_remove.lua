-- KEYS and ARGV: as for outbox_put_off.
for i = 1, #KEYS, 2 do
  redis.call('ZREM', KEYS[i], ARGV[i])
  redis.call('HDEL', KEYS[i + 1], ARGV[i])
end
