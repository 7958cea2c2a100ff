#!lua flags=no-writes
-- KEYS: the bans, their changes, the notices, their expiries, and the gateways' secret.
-- ARGV: the number of a ban's change and a limit; the same for a notice.
-- Returns for each later change its user, its number, and whether the user is banned; for each later notice
-- itself, its number, and the milliseconds that it has left; and the secret.
local function later(key, cursor, limit, describe)
  local found, items = redis.call('ZRANGEBYSCORE', key, '(' .. cursor, '+inf', 'WITHSCORES', 'LIMIT', 0, limit), {}
  for i = 1, #found, 2 do
    items[#items + 1] = {found[i], tonumber(found[i + 1]), describe(found[i])}
  end
  return items
end

local function is_banned(user)
  return tonumber(string.sub(redis.call('HGET', KEYS[1], user) or '0', 1, 1))
end

local function time_left(notice)
  return tonumber(redis.call('ZSCORE', KEYS[4], notice) or 0) - now_ms()
end

local bans, notices = later(KEYS[2], ARGV[1], ARGV[2], is_banned), later(KEYS[3], ARGV[3], ARGV[4], time_left)
return {bans, notices, redis.call('HGET', KEYS[5], 'secret')}
