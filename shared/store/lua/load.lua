-- KEYS: rooms. Returns the time, and each room's record or nil.
local time = redis.call('TIME')
local records = {}
for i = 1, #KEYS do
  records[i] = redis.call('HGET', KEYS[i], 'r')
end
return {time[1] * 1000 + math.floor(time[2] / 1000), records}
