-- Claims due rooms by pushing them a little ahead: if this timer dies now, they simply come due again.
-- KEYS: indexes of deadlines. ARGV: the push in milliseconds, the most to take from one index.
-- Returns the rooms, and the milliseconds until the next one is due.
local now = now_ms()
local rooms, wait = {}, tonumber(ARGV[1])

local function earliest(key)
  return tonumber(redis.call('ZRANGE', key, 0, 0, 'WITHSCORES')[2] or now + wait)
end

for _, key in ipairs(KEYS) do
  local due = earliest(key)
  if due <= now then
    for _, room in ipairs(redis.call('ZRANGEBYSCORE', key, '-inf', now, 'LIMIT', 0, ARGV[2])) do
      redis.call('ZADD', key, now + ARGV[1], room)
      rooms[#rooms + 1] = room
    end
    due = earliest(key)
  end
  wait = math.min(wait, due - now)
end
return {rooms, wait}
