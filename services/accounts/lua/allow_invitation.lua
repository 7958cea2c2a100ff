-- KEYS: this request, the mark of the user's having declined the sender, that of the reverse, and token buckets.
-- ARGV: how long to remember the request, and for each bucket its burst and the milliseconds of one token.
-- A bucket holds the time at which it will be full again. Returns 1 if the invitation is allowed.
local function remember(key, value, milliseconds)
  redis.call('HSET', key, 'value', value)
  redis.call('PEXPIRE', key, milliseconds)
end

if redis.call('EXISTS', KEYS[2]) == 1 then
  return 0
elseif redis.call('EXISTS', KEYS[1]) == 1 then
  return 1
end
local now, debts = now_ms(), {}
for i = 4, #KEYS do
  local burst, cost = tonumber(ARGV[2 * i - 6]), tonumber(ARGV[2 * i - 5])
  debts[i] = math.max(0, (redis.call('HGET', KEYS[i], 'value') or now) - now) + cost
  if debts[i] > burst * cost then
    return 0
  end
end
for i = 4, #KEYS do
  remember(KEYS[i], string.format('%.0f', now + debts[i]), string.format('%.0f', debts[i]))
end
remember(KEYS[1], 1, ARGV[1])
redis.call('HDEL', KEYS[3], 'value')
return 1
