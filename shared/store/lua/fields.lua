#!lua flags=no-writes
-- KEYS: a room. ARGV: a prefix, a first and a last number, and a budget in bytes.
-- Returns the numbered fields in order, until one is missing or the budget is spent.
local values, budget = {}, tonumber(ARGV[4])
for number = tonumber(ARGV[2]), tonumber(ARGV[3]) do
  local value = redis.call('HGET', KEYS[1], string.format('%s%d', ARGV[1], number))
  if not value then break end
  values[#values + 1] = value
  budget = budget - #value
  if budget <= 0 then break end
end
return values
