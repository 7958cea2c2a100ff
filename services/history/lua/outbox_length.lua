#!lua flags=no-writes
-- KEYS: outboxes. Returns how many entries they hold in all.
local total = 0
for _, key in ipairs(KEYS) do
  total = total + redis.call('LLEN', key)
end
return total
