-- Commits each room whose version is the expected one. Returns the positions of the others.
--
-- KEYS: the rooms, then the other keys that their operations name.
-- ARGV: the new version, the number of rooms, and for each room:
--   its expected version (0 if there is no room), its record, a log number and entry (0 and '' for none),
--   and how many of the following arguments are its operations.
-- An operation is: its number of arguments, a command, an index into KEYS, the arguments.
local version = ARGV[1]

local function claimed_by_another(claim)
  local holder, ends = string.match(claim, '(%d+):(%d+)')
  local time = redis.call('TIME')
  return holder ~= version and tonumber(ends) > time[1] * 1000 + time[2] / 1000
end

local losers = {}
local at = 3
for room = 1, tonumber(ARGV[2]) do
  local key, expected, record, number, entry = KEYS[room], ARGV[at], ARGV[at + 1], ARGV[at + 2], ARGV[at + 3]
  local next_room = at + 5 + tonumber(ARGV[at + 4])
  local found = redis.call('HMGET', key, 'v', 'c')
  if (found[1] or '0') ~= expected or (found[2] and claimed_by_another(found[2])) then
    losers[#losers + 1] = room
  else
    if entry ~= '' then
      redis.call('HSET', key, 'v', version, 'r', record, number, entry)
    elseif record ~= '' then
      redis.call('HSET', key, 'v', version, 'r', record)
    end
    if found[2] then
      redis.call('HDEL', key, 'c')
    end
    at = at + 5
    while at < next_room do
      local last = at + 2 + tonumber(ARGV[at])
      redis.call(ARGV[at + 1], KEYS[tonumber(ARGV[at + 2])], unpack(ARGV, at + 3, last))
      at = last + 1
    end
  end
  at = next_room
end
return losers
