#!lua flags=no-writes
-- KEYS: sorted sets. ARGV: what follows the key in a ZRANGE. Returns all the sets' replies in one list.
local found = {}
for _, key in ipairs(KEYS) do
  for _, value in ipairs(redis.call('ZRANGE', key, unpack(ARGV))) do
    found[#found + 1] = value
  end
end
return found
