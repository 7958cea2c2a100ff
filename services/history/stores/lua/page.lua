-- KEYS: history's entries and its index.
-- ARGV: 1 to go backwards; as lexical bounds the list's start, the page's start and the list's end; a limit.
-- Returns how many lines of the list precede the page, the page's lines, and the entries that they name.
local backwards = ARGV[1] == '1'
local lines = redis.call(
  backwards and 'ZREVRANGEBYLEX' or 'ZRANGEBYLEX', KEYS[2], ARGV[3], ARGV[4], 'LIMIT', 0, ARGV[5])
if #lines == 0 then
  return {0, {}, {}}
end

local fields = {}
for i, line in ipairs(lines) do
  fields[i] = string.match(line, '^%S+ %S+ (.*)')
end
local low, high = ARGV[2], '(' .. lines[1]
if backwards then
  low, high = high, low
end
return {redis.call('ZLEXCOUNT', KEYS[2], low, high), lines, redis.call('HMGET', KEYS[1], unpack(fields))}
