-- Commits each room whose version is the expected one. Returns the time, and the positions of the others.
--
-- KEYS: the rooms, then the other keys that their operations name.
-- ARGV: the new version, the number of rooms, and for each room:
--   "EXPECTED NUMBER OPERATIONS", its record, its log entry of that number, and that many operations.
-- A room that does not exist has version 0. An empty record or entry is not written.
-- An operation is "COMMAND KEY ARGUMENTS", where KEY is an index into KEYS, and then that many arguments.
-- (Numbers share an argument because the client's cost is by the argument.)
local version = ARGV[1]
local now = now_ms()

local function claimed_by_another(claim)
  local holder, ends = string.match(claim, '(%d+):(%d+)')
  return holder ~= version and tonumber(ends) > now
end

local losers = {}
local at = 3
for room = 1, tonumber(ARGV[2]) do
  local key, record, entry = KEYS[room], ARGV[at + 1], ARGV[at + 2]
  local expected, number, operations = string.match(ARGV[at], '(%d+) (%d+) (%d+)')
  local found = redis.call('HMGET', key, 'v', 'c')
  local won = (found[1] or '0') == expected and not (found[2] and claimed_by_another(found[2]))
  if not won then
    losers[#losers + 1] = room
  elseif entry ~= '' then
    redis.call('HSET', key, 'v', version, 'r', record, number, entry)
  elseif record ~= '' then
    redis.call('HSET', key, 'v', version, 'r', record)
  end
  if won and found[2] then
    redis.call('HDEL', key, 'c')
  end
  at = at + 3
  for _ = 1, tonumber(operations) do
    local command, index, count = string.match(ARGV[at], '(%a+) (%d+) (%d+)')
    local last = at + tonumber(count)
    if won then
      redis.call(command, KEYS[tonumber(index)], unpack(ARGV, at + 1, last))
    end
    at = last + 1
  end
end
return {now, losers}
