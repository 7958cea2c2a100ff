-- KEYS: the heartbeat times. Returns what is left of the senders' lease, which is 0 if they never had one.
local lease = redis.call('HGET', KEYS[1], 'webhooks')
local left = math.max(0, (lease or 0) - 1)
if lease ~= '0' then
  redis.call('HSET', KEYS[1], 'webhooks', left)
end
return left
