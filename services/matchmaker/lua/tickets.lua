-- Takes a batch of polls of one game's tickets, pairs whoever fits, and returns each poll's status and code.
--
-- KEYS: the tickets (JSON by id), when each was last polled, the queue (by arrival), each holder's ticket.
-- ARGV: as JSON the rules, the polls, and unused room codes.
--
-- A ticket is waiting, then paired or ended, and is remembered for longer than a poll may be delayed. So a
-- repeated or overtaken poll gets the same answer, and starts nothing.
local TICKETS, POLLED, QUEUE, HOLDERS = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local rules, polls, codes = cjson.decode(ARGV[1]), cjson.decode(ARGV[2]), cjson.decode(ARGV[3])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local function load(id)
  local stored = id and redis.call('HGET', TICKETS, id)
  return stored and cjson.decode(stored)
end

local function save(ticket)
  redis.call('HSET', TICKETS, ticket.id, cjson.encode(ticket))
end

local function withdraw(ticket)
  redis.call('ZREM', QUEUE, ticket.id)
  if redis.call('HGET', HOLDERS, ticket.holder) == ticket.id then
    redis.call('HDEL', HOLDERS, ticket.holder)
  end
end

local function settle(ticket, status, code, rival)
  ticket.status, ticket.code, ticket.rival = status, code, rival
  withdraw(ticket)
  save(ticket)
end

local function forget_old()
  for _, id in ipairs(redis.call('ZRANGEBYSCORE', POLLED, '-inf', now - rules.retention, 'LIMIT', 0, #polls + 100)) do
    withdraw(load(id))
    redis.call('HDEL', TICKETS, id)
    redis.call('ZREM', POLLED, id)
  end
end

local function cancel(ticket)
  -- A rival who has not heard of the pairing is spared the wait in an empty room.
  local rival = load(ticket.rival)
  if rival and rival.rival == ticket.id and not rival.told then
    settle(rival, 'waiting')
  end
  settle(ticket, 'ended')
end

local function enqueue(ticket)
  local other = load(redis.call('HGET', HOLDERS, ticket.holder))
  if other and other.id ~= ticket.id then
    if tonumber(other.issued) > tonumber(ticket.issued) then
      return settle(ticket, 'ended')
    end
    settle(other, 'ended')
  end
  redis.call('HSET', HOLDERS, ticket.holder, ticket.id)
  redis.call('ZADD', QUEUE, ticket.since, ticket.id)
end

local function take(poll)
  local ticket = load(poll.id)
  if not ticket then
    ticket = {
      id = poll.id, holder = poll.holder, issued = poll.issued, rating = poll.rating, since = now,
      status = 'waiting',
    }
    save(ticket)
  end
  redis.call('ZADD', POLLED, now, ticket.id)
  if poll.cancel then
    cancel(ticket)
  elseif ticket.status == 'waiting' then
    enqueue(ticket)
  end
end

-- Oldest first. A ticket that is stale leaves the queue, and a poll puts it back in the same place.
local function queue()
  local present = {}
  for _, id in ipairs(redis.call('ZRANGE', QUEUE, 0, -1)) do
    if now - redis.call('ZSCORE', POLLED, id) > rules.stale then
      redis.call('ZREM', QUEUE, id)
    else
      present[#present + 1] = load(id)
    end
  end
  return present
end

-- Those left over are all further apart than the narrowest window, so the queue stays short.
local function pair(waiting)
  for i, older in ipairs(waiting) do
    local window = rules.window + rules.widening * (now - older.since) / 1000
    for j = i + 1, #waiting do
      if older.status ~= 'waiting' or #codes == 0 then break end
      local newer = waiting[j]
      if newer.status == 'waiting' and math.abs(older.rating - newer.rating) <= window then
        local code = table.remove(codes)
        settle(older, 'paired', code, newer.id)
        settle(newer, 'paired', code, older.id)
      end
    end
  end
end

local function answer(ticket)
  if ticket.status == 'paired' and not ticket.told then
    ticket.told = true
    save(ticket)
  end
  return {ticket.status, ticket.code or ''}
end

forget_old()
for _, poll in ipairs(polls) do
  poll.stale = now - poll.sent >= rules.retention
  if not poll.stale then take(poll) end
end
pair(queue())
local answers = {}
for i, poll in ipairs(polls) do
  answers[i] = poll.stale and {} or answer(load(poll.id))
end
for _, key in ipairs(KEYS) do
  redis.call('PEXPIRE', key, rules.retention)
end
return answers
