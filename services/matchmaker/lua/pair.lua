-- Gives each table its room's code, if all its tickets are still waiting. Returns 1 or 0 for each table.
-- KEYS: as in tickets.lua. ARGV: as JSON the tables, each a code and a placement by ticket.
local TICKETS, _, QUEUE, HOLDERS, RATINGS, PARTIES = unpack(KEYS)

local function claim(wanted)
  local tickets = {}
  for id in pairs(wanted.placements) do
    local stored = redis.call('HGET', TICKETS, id)
    tickets[id] = stored and cjson.decode(stored)
    if not stored or tickets[id].status ~= 'waiting' then return 0 end
  end
  for id, ticket in pairs(tickets) do
    ticket.status, ticket.code, ticket.placement = 'paired', wanted.code, wanted.placements[id]
    redis.call('HSET', TICKETS, id, cjson.encode(ticket))
    redis.call('ZREM', QUEUE, id)
    redis.call('ZREM', RATINGS, string.format('%013.0f %s', ticket.since, id))
    redis.call('HDEL', HOLDERS, ticket.holder)
    if ticket.party then redis.call('HDEL', PARTIES, ticket.party) end
  end
  return 1
end

local claimed = {}
for i, wanted in ipairs(cjson.decode(ARGV[1])) do
  claimed[i] = claim(wanted)
end
return claimed
