-- KEYS: a user's indexes of seats. ARGV: how many to take from each.
-- Returns the latest rooms of each, and when the seats were taken, in turn.
local found = {}
for _, key in ipairs(KEYS) do
  for _, value in ipairs(redis.call('ZREVRANGE', key, 0, ARGV[1] - 1, 'WITHSCORES')) do
    found[#found + 1] = value
  end
end
return found
