#!lua flags=no-writes
-- KEYS: the bans, their changes, and the gateways' secret. ARGV: a change's number, and a limit.
-- Returns for each later change its user, its number, and whether the user is banned; and the secret.
local changes = redis.call('ZRANGEBYSCORE', KEYS[2], '(' .. ARGV[1], '+inf', 'WITHSCORES', 'LIMIT', 0, ARGV[2])
local found = {}
for i = 1, #changes, 2 do
  local banned = string.sub(redis.call('HGET', KEYS[1], changes[i]) or '0', 1, 1)
  found[#found + 1] = {changes[i], tonumber(changes[i + 1]), tonumber(banned)}
end
return {found, redis.call('HGET', KEYS[3], 'secret')}
