-- KEYS: the maintenance switch, and the actions on it.
-- ARGV: "on" or "off", when that was asked for, the action, and how many actions to keep.
-- Returns 0 for an action that was held up until after a later one, which it does not undo.
if redis.call('ZSCORE', KEYS[2], ARGV[3]) then
  return 1
elseif redis.call('ZRANGEBYSCORE', KEYS[2], '(' .. ARGV[2], '+inf')[1] then
  return 0
elseif ARGV[1] == 'on' then
  redis.call('SET', KEYS[1], 1)
else
  redis.call('DEL', KEYS[1])
end
redis.call('ZADD', KEYS[2], ARGV[2], ARGV[3])
redis.call('ZREMRANGEBYRANK', KEYS[2], 0, -1 - ARGV[4])
return 1
