-- KEYS: rooms. ARGV: the version that the claimant will write, and the claim's length in milliseconds.
-- A claim is "VERSION:UNTIL". It is a matter of fairness alone: the version check keeps commits correct.
local now = now_ms()
for i = 1, #KEYS do
  local found = redis.call('HMGET', KEYS[i], 'v', 'c')
  local held = found[2] and tonumber(string.match(found[2], ':(%d+)')) > now
  if found[1] and not held then
    redis.call('HSET', KEYS[i], 'c', string.format('%s:%.0f', ARGV[1], now + ARGV[2]))
  end
end
