-- KEYS: the heartbeat times, and the pauses. ARGV: a full lease, and the name of the sender's address.
-- Returns the milliseconds that are left of that address's pause, or -1 for one with no end.
if redis.call('HGET', KEYS[1], 'webhooks') ~= ARGV[1] then
  redis.call('HSET', KEYS[1], 'webhooks', ARGV[1])
end
local ends = tonumber(redis.call('HGET', KEYS[2], ARGV[2]) or 0)
if ends <= 0 then
  return ends
end
return math.max(0, ends - now_ms())
