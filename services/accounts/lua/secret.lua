-- KEYS: the gateways' secret. ARGV: one to use if there is none.
local secret = redis.call('HGET', KEYS[1], 'secret') or ARGV[1]
redis.call('HSET', KEYS[1], 'secret', secret)
return secret
