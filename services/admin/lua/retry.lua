-- Makes webhooks due now. KEYS: a queue. ARGV: a cursor of ZSCAN, and a pattern that the webhooks match.
-- Returns the next cursor, and how many webhooks matched.
local now = now_ms()
local page = redis.call('ZSCAN', KEYS[1], ARGV[1], 'MATCH', ARGV[2], 'COUNT', 500)
for i = 1, #page[2], 2 do
  redis.call('ZADD', KEYS[1], 'XX', math.min(now, tonumber(page[2][i + 1])), page[2][i])
end
return {page[1], math.floor(#page[2] / 2)}
