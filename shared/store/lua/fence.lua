-- A write for WAIT to wait for. ARGV: the milliseconds for which to keep it.
return redis.call('SET', KEYS[1], 1, 'PX', ARGV[1])
