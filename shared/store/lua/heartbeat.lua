-- KEYS: the heartbeat times, the gateways, the maintenance switch.
-- ARGV: in milliseconds the gap that is an outage, the grace after one, and the silence that is a gateway's
-- death; then the gateways just heard from.
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local times = redis.call('HMGET', KEYS[1], 'last', 'steady')
local steady = tonumber(times[2] or 0)
if times[1] and now - tonumber(times[1]) > tonumber(ARGV[1]) then
  steady = now + ARGV[2]
end
redis.call('HSET', KEYS[1], 'last', now, 'steady', steady)
for i = 4, #ARGV do
  redis.call('ZADD', KEYS[2], now, ARGV[i])
end
redis.call('ZREMRANGEBYSCORE', KEYS[2], '-inf', now - ARGV[3])
return {now, steady, redis.call('ZRANGE', KEYS[2], 0, -1), redis.call('EXISTS', KEYS[3])}
