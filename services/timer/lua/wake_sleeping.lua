-- Makes the sleeping rooms due whose gateway is not alive.
-- KEYS: for each tag its sleeping rooms, then its index of deadlines.
-- ARGV: the most to wake of one gateway under one tag, then the gateways that are alive.
local now, alive = now_ms(), {}
for i = 2, #ARGV do alive[ARGV[i]] = true end

for i = 1, #KEYS, 2 do
  local first = redis.call('ZRANGE', KEYS[i], 0, 0)[1]
  while first do
    local gateway = string.match(first, '^%S+')
    local from, to = '[' .. gateway .. ' ', '(' .. gateway .. '!'
    if not alive[gateway] then
      for _, line in ipairs(redis.call('ZRANGEBYLEX', KEYS[i], from, to, 'LIMIT', 0, ARGV[1])) do
        redis.call('ZADD', KEYS[i + 1], 'XX', now, string.sub(line, #gateway + 2))
        redis.call('ZREM', KEYS[i], line)
      end
    end
    first = redis.call('ZRANGEBYLEX', KEYS[i], to, '+', 'LIMIT', 0, 1)[1]
  end
end
