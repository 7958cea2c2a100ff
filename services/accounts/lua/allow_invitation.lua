-- KEYS: this request, the mark of the user's having declined the sender, that of the reverse, and token buckets.
-- ARGV: how long to remember the request, and for each bucket its burst and the milliseconds of one token.
-- A bucket is a key that expires when it would be full again. Returns 1 if the invitation is allowed.
if redis.call('EXISTS', KEYS[2]) == 1 then
  return 0
elseif redis.call('EXISTS', KEYS[1]) == 1 then
  return 1
end
local debts = {}
for i = 4, #KEYS do
  local burst, cost = tonumber(ARGV[2 * i - 6]), tonumber(ARGV[2 * i - 5])
  debts[i] = math.max(0, redis.call('PTTL', KEYS[i])) + cost
  if debts[i] > burst * cost then
    return 0
  end
end
for i = 4, #KEYS do
  redis.call('SET', KEYS[i], 1, 'PX', string.format('%.0f', debts[i]))
end
redis.call('SET', KEYS[1], 1, 'PX', ARGV[1])
redis.call('DEL', KEYS[3])
return 1
