-- KEYS: the gateways' secret. ARGV: one to use if there is none.
redis.call('SET', KEYS[1], ARGV[1], 'NX')
return redis.call('GET', KEYS[1])
