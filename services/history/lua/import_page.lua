-- Marks the history in Redis as moved, and reads a page of it.
-- KEYS: its entries and its index. ARGV: an empty ledger, the line after which to begin, and a limit.
-- Returns the ledger, and for each match or player its line, its entry and any replay.
local stored = redis.call('HGET', KEYS[1], 'ledger')
local ledger = stored or ARGV[1]
-- The second byte is the ledger's format. A new version fails any commit that an old recorder has begun.
if not stored or string.byte(stored, 2) == 1 then
  ledger = string.sub(ledger, 1, 1) .. '\2' .. string.sub(ledger, 3)
  redis.call('HSET', KEYS[1], 'ledger', ledger, 'version', 'moved')
end

local page = {}
for i, line in ipairs(redis.call('ZRANGEBYLEX', KEYS[2], '(' .. ARGV[2], '(q', 'LIMIT', 0, ARGV[3])) do
  local kind, id = string.match(line, '^%S+ %S+ (.):(.*)')
  page[i] = {line, unpack(redis.call('HMGET', KEYS[1], kind .. ':' .. id, 'r:' .. id))}
end
return {ledger, page}
