-- Takes a batch of polls of one queue's tickets. Returns the time, each poll's ticket, and the groups that are
-- worth trying together: the polled ones, their neighbours in rating, and the oldest.
--
-- KEYS: the tickets (JSON by id), when each was last polled, the queue (by arrival), each holder's ticket, the
-- queue (by rating), and each party's tickets.
-- ARGV: as JSON the rules and the polls.
--
-- A ticket is waiting, then paired or ended, and is remembered for longer than a poll may be delayed. So a
-- repeated or overtaken poll gets the same answer, and starts nothing. The two queues only say where to look:
-- each ticket found there is checked, and each poll puts its ticket back.
local TICKETS, POLLED, QUEUE, HOLDERS, RATINGS, PARTIES = unpack(KEYS)
local rules, polls = cjson.decode(ARGV[1]), cjson.decode(ARGV[2])
local now = now_ms()

local function load(id)
  local stored = id and redis.call('HGET', TICKETS, id)
  return stored and cjson.decode(stored)
end

local function save(ticket)
  redis.call('HSET', TICKETS, ticket.id, cjson.encode(ticket))
end

local function is_live(ticket)
  return ticket and ticket.status == 'waiting'
    and now - redis.call('ZSCORE', POLLED, ticket.id) <= rules.stale + (ticket.interval or 0)
end

-- Among equal ratings, the oldest sorts first.
local function line_of(ticket)
  return string.format('%013.0f %s', ticket.since, ticket.id)
end

local function members_of(party)
  local live = {}
  for id in string.gmatch(redis.call('HGET', PARTIES, party) or '', '%S+') do
    local member = load(id)
    if is_live(member) then live[#live + 1] = member end
  end
  return live
end

local function unlist(ticket)
  redis.call('ZREM', QUEUE, ticket.id)
  redis.call('ZREM', RATINGS, line_of(ticket))
end

local function withdraw(ticket)
  unlist(ticket)
  if redis.call('HGET', HOLDERS, ticket.holder) == ticket.id then
    redis.call('HDEL', HOLDERS, ticket.holder)
  end
  if ticket.party and #members_of(ticket.party) == 0 then
    redis.call('HDEL', PARTIES, ticket.party)
  end
end

local function finish(ticket, refusal)
  ticket.status, ticket.refusal = 'ended', refusal
  save(ticket)
  withdraw(ticket)
end

local function forget_old()
  for _, id in ipairs(redis.call('ZRANGEBYSCORE', POLLED, '-inf', now - rules.retention, 'LIMIT', 0, #polls + 100)) do
    withdraw(load(id))
    redis.call('HDEL', TICKETS, id)
    redis.call('ZREM', POLLED, id)
  end
end

local function join_party(ticket)
  local ids = {}
  for _, member in ipairs(members_of(ticket.party)) do
    if member.size ~= ticket.size then return false end
    if member.id ~= ticket.id then ids[#ids + 1] = member.id end
  end
  ids[#ids + 1] = ticket.id
  return #ids <= ticket.size and redis.call('HSET', PARTIES, ticket.party, table.concat(ids, ' '))
end

-- A live ticket with its whole party, or nil.
local function group_of(ticket)
  if not is_live(ticket) then return nil end
  local members = ticket.party and members_of(ticket.party) or {ticket}
  return #members == (ticket.size or 1) and members or nil
end

local function enqueue(ticket)
  local other = load(redis.call('HGET', HOLDERS, ticket.holder))
  if other and other.id ~= ticket.id then
    if tonumber(other.issued) > tonumber(ticket.issued) then
      return finish(ticket)
    end
    finish(other)
  end
  if ticket.party and not join_party(ticket) then
    return finish(ticket, 'party')
  end
  redis.call('HSET', HOLDERS, ticket.holder, ticket.id)
  for _, member in ipairs(group_of(ticket) or {}) do
    redis.call('ZADD', QUEUE, member.since, member.id)
    redis.call('ZADD', RATINGS, member.rating, line_of(member))
  end
end

local function take(poll)
  local ticket = load(poll.id) or {
    id = poll.id, holder = poll.holder, issued = poll.issued, rating = poll.rating, party = poll.party,
    size = poll.size, since = now - poll.waited, arrived = now, status = 'waiting',
  }
  ticket.gateway, ticket.interval = poll.gateway, poll.interval
  save(ticket)
  redis.call('ZADD', POLLED, now, ticket.id)
  if poll.cancel then
    finish(ticket)
  elseif ticket.status == 'waiting' then
    enqueue(ticket)
  end
end

local groups, is_offered = {}, {}

-- Returns false for a ticket that should not have been in the queues, and takes it out.
local function offer(id)
  if is_offered[id] then return true end
  local ticket = load(id)
  local members = group_of(ticket)
  if not members then
    if ticket then unlist(ticket) end
    return false
  end
  for i, member in ipairs(members) do
    is_offered[member.id], members[i] = true, cjson.encode(member)
  end
  groups[#groups + 1] = members
  return true
end

local function offer_range(key, command, ...)
  for _ = 1, rules.passes do
    local is_clean = true
    for _, line in ipairs(redis.call(command, key, ...)) do
      if not offer(string.match(line, '%S+$')) then
        is_clean = false
        redis.call('ZREM', key, line)
      end
    end
    if is_clean then return end
  end
end

forget_old()
for _, poll in ipairs(polls) do
  poll.is_stale = now - poll.sent >= rules.retention
  if not poll.is_stale then take(poll) end
end
local answers = {}
for i, poll in ipairs(polls) do
  answers[i] = poll.is_stale and '' or redis.call('HGET', TICKETS, poll.id)
  if not poll.is_stale and offer(poll.id) then
    local rating = cjson.decode(answers[i]).rating
    offer_range(RATINGS, 'ZRANGEBYSCORE', rating, '+inf', 'LIMIT', 0, rules.neighbours + 1)
    offer_range(RATINGS, 'ZREVRANGEBYSCORE', string.format('(%.0f', rating), '-inf', 'LIMIT', 0, rules.neighbours)
  end
end
offer_range(QUEUE, 'ZRANGE', 0, rules.oldest - 1)
for _, key in ipairs(KEYS) do
  redis.call('PEXPIRE', key, rules.retention)
end
return {now, answers, groups}
