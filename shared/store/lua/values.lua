-- KEYS: hashes. ARGV: a field of each. Returns their values, with nil for one that is missing.
local values = {}
for i, key in ipairs(KEYS) do
  values[i] = redis.call('HGET', key, ARGV[i])
end
return values
