-- KEYS: the mark of a user's having declined another. ARGV: for how many milliseconds.
redis.call('SET', KEYS[1], 1, 'PX', ARGV[1])
