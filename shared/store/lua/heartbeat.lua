-- KEYS: the heartbeat times, the gateways, the maintenance switch, the silent gateways, those that are back,
-- and the delayed games and rooms.
-- ARGV: in milliseconds the gap that is an outage, the grace after one, the silence after which a gateway's
-- players are away, and how long to remember such a gateway; the time that the caller last wrote here; how
-- long to remember a delay, the number of delays, and a key for offsets in case there is none; then those delays,
-- and the gateways just heard from.
local times, gateways, maintenance, silent, returned, delayed = unpack(KEYS)
local gap, grace = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local stored = redis.call('HMGET', times, 'last', 'steady', 'lost', 'key', 'restored', 'webhooks')
local last, steady, lost = tonumber(stored[1] or 0), tonumber(stored[2] or 0), tonumber(stored[3] or 0)
local key = stored[4] or ARGV[8]

if last < tonumber(ARGV[5]) then
  lost = now
end
-- Workers that start after a restore have no last write to miss. Players can return once a gateway serves.
if stored[5] and #ARGV >= 9 + ARGV[7] then
  lost = now
  redis.call('HDEL', times, 'restored')
end
if last > 0 and (now - last > gap or lost == now) then
  steady = now + grace
end

for i = 9, 8 + ARGV[7] do
  redis.call('ZADD', delayed, now + ARGV[6], ARGV[i])
end
redis.call('ZREMRANGEBYSCORE', delayed, '-inf', now)

for i = 9 + ARGV[7], #ARGV do
  local heard = redis.call('ZSCORE', gateways, ARGV[i])
  if redis.call('ZREM', silent, ARGV[i]) == 1 or (heard and now - heard > gap) then
    redis.call('ZADD', returned, now + grace, ARGV[i])
  end
  redis.call('ZADD', gateways, now, ARGV[i])
end

local alive, held, serving = {}, {}, false
redis.call('ZREMRANGEBYSCORE', returned, '-inf', now)
local back, heard = {}, redis.call('ZRANGE', gateways, 0, -1, 'WITHSCORES')
local graces = redis.call('ZRANGE', returned, 0, -1, 'WITHSCORES')
for i = 1, #graces, 2 do
  back[graces[i]] = tonumber(graces[i + 1])
end
for i = 1, #heard, 2 do
  local name, silence = heard[i], now - heard[i + 1]
  if silence >= tonumber(ARGV[3]) then
    redis.call('ZREM', gateways, name)
    redis.call('ZADD', silent, now, name)
  else
    alive[#alive + 1] = name
    held[#alive] = silence > gap and now + grace or back[name] or 0
    serving = serving or silence <= gap
  end
end

if serving then
  redis.call('ZREMRANGEBYSCORE', silent, '-inf', now - ARGV[4])
elseif #alive > 0 or redis.call('EXISTS', silent) == 1 then
  -- There have been gateways, and none serves.
  steady = now + grace
end
redis.call('HSET', times, 'last', now, 'steady', steady, 'lost', lost, 'key', key)
return {
  now, steady, lost, alive, held, redis.call('EXISTS', maintenance), redis.call('ZRANGE', delayed, 0, -1), key,
  stored[6] == '0' and 0 or 1,
}
