#!lua flags=no-writes
-- KEYS: rooms. Returns the time, and each room's record or nil.
local records = {}
for i = 1, #KEYS do
  records[i] = redis.call('HGET', KEYS[i], 'r')
end
return {now_ms(), records}
