#!lua flags=no-writes
-- KEYS: sorted sets. ARGV: the most to take from each.
-- Returns the time, how many members the sets have in all, and the first of each set with their scores.
local total, found = 0, {}
for _, key in ipairs(KEYS) do
  total = total + redis.call('ZCARD', key)
  local first = redis.call('ZRANGE', key, 0, ARGV[1] - 1, 'WITHSCORES')
  for i = 1, #first, 2 do
    found[#found + 1] = {first[i], tonumber(first[i + 1])}
  end
end
return {now_ms(), total, found}
