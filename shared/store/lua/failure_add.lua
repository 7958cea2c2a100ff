-- KEYS: the index, and the failure's hash. A member of the index is a hash's size and its key.
-- ARGV: the summary, the users, the recording, milliseconds to keep it, and the most failures and bytes.
local now = now_ms()
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now - ARGV[4])
local own = redis.call('HGET', KEYS[2], 'member')
if not own then
  local total = #ARGV[3]
  for place, member in ipairs(redis.call('ZRANGE', KEYS[1], 0, -1, 'REV')) do
    local size, key = string.match(member, '(%d+) (.+)')
    total = total + tonumber(size)
    if place >= tonumber(ARGV[5]) or total > tonumber(ARGV[6]) then
      redis.call('DEL', key)
      redis.call('ZREM', KEYS[1], member)
    end
  end
  own = #ARGV[3] .. ' ' .. KEYS[2]
  redis.call('HSET', KEYS[2], 'member', own, 'summary', ARGV[1], 'users', ARGV[2], 'recording', ARGV[3])
end
redis.call('ZADD', KEYS[1], now, own)
redis.call('PEXPIRE', KEYS[1], ARGV[4])
redis.call('PEXPIRE', KEYS[2], ARGV[4])
