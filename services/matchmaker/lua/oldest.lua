-- KEYS: lobbies. ARGV: how many to take from each. Returns codes and the times they were listed, in turn.
local found = {}
for _, key in ipairs(KEYS) do
  for _, value in ipairs(redis.call('ZRANGE', key, 0, tonumber(ARGV[1]) - 1, 'WITHSCORES')) do
    found[#found + 1] = value
  end
end
return found
