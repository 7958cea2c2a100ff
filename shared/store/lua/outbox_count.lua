#!lua flags=no-writes
-- KEYS: outboxes. Returns how many of their entries are due.
local now, due = now_ms(), 0
for _, key in ipairs(KEYS) do
  due = due + redis.call('ZCOUNT', key, '-inf', now)
end
return due
