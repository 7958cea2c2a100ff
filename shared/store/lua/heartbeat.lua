-- KEYS: the deployment's times, the gateways by their last heartbeat, and the maintenance switch.
-- ARGV: in milliseconds the gap that is an outage, and how long to remember a silent gateway; the time that the
-- caller last wrote here; a key for offsets in case there is none; 1 if players can reach one of the gateways
-- just heard from; then those gateways.
local times, gateways, maintenance = unpack(KEYS)
local now = now_ms()
local stored = redis.call('HMGET', times, 'last', 'down', 'back', 'written', 'lost', 'key', 'webhooks')
local last, down, back = tonumber(stored[1] or now), tonumber(stored[2] or 0), tonumber(stored[3] or now)
local lost = tonumber(stored[4] or 0) < tonumber(ARGV[3]) and now or tonumber(stored[5] or 0)
local key = stored[6] or ARGV[4]

-- An outage that goes on is counted up to now, and is stored when a gateway ends it.
if now - last > tonumber(ARGV[1]) then
  down, back = down + now - last, now
end
if ARGV[5] == '1' then
  redis.call('HSET', times, 'last', now, 'down', down, 'back', back)
end
if #ARGV > 5 then
  for i = 6, #ARGV do
    redis.call('ZADD', gateways, now, ARGV[i])
  end
  redis.call('ZREMRANGEBYSCORE', gateways, '-inf', now - ARGV[2])
end
redis.call('HSET', times, 'written', now, 'lost', lost, 'key', key)
local heard = redis.call('ZRANGE', gateways, 0, -1, 'WITHSCORES')
return {now, down, back, heard, lost, redis.call('EXISTS', maintenance), key, stored[7] == '0' and 0 or 1}
