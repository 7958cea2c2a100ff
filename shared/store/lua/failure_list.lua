#!lua flags=no-writes
-- KEYS: the index of failures. ARGV: how many. Returns the summaries of the latest.
local summaries = {}
for _, member in ipairs(redis.call('ZRANGE', KEYS[1], 0, tonumber(ARGV[1]) - 1, 'REV')) do
  summaries[#summaries + 1] = redis.call('HGET', string.match(member, ' (.+)'), 'summary') or nil
end
return summaries
