#!lua flags=no-writes
-- KEYS: the gateways, by their last heartbeat. ARGV: the milliseconds after which one is silent.
-- Returns how many are silent, and the others.
local since = now_ms() - ARGV[1]
return {redis.call('ZCOUNT', KEYS[1], '-inf', since), redis.call('ZRANGEBYSCORE', KEYS[1], since + 1, '+inf')}
