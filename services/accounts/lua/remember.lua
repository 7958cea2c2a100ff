-- KEYS: a hash. ARGV: its `value`, and for how many milliseconds to keep it.
redis.call('HSET', KEYS[1], 'value', ARGV[1])
redis.call('PEXPIRE', KEYS[1], ARGV[2])
