-- KEYS: history's entries. ARGV: fields. Returns the time, and each field's value or nil.
local time = redis.call('TIME')
local values = {}
for i = 1, #ARGV do
  values[i] = redis.call('HGET', KEYS[1], ARGV[i])
end
return {time[1] * 1000 + math.floor(time[2] / 1000), values}
