#!lua flags=no-writes
-- KEYS: outboxes. ARGV: the most entries to take from each, and the bytes after which to take no more.
-- Returns the first entries of each.
local heads = {}
for i, key in ipairs(KEYS) do
  local head, budget = {}, tonumber(ARGV[2])
  for _, entry in ipairs(redis.call('LRANGE', key, 0, tonumber(ARGV[1]) - 1)) do
    if budget <= 0 then break end
    head[#head + 1], budget = entry, budget - #entry
  end
  heads[i] = head
end
return heads
