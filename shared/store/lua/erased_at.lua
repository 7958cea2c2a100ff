#!lua flags=no-writes
-- KEYS: the erased users, by when. ARGV: users. Returns when each was erased, or 0.
local times = {}
for i, user in ipairs(ARGV) do
  times[i] = tonumber(redis.call('ZSCORE', KEYS[1], user) or 0)
end
return times
