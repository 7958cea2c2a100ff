-- KEYS: the pauses. ARGV: the name of an address, and for how many milliseconds, or -1 for no end.
-- Answers arrive in any order, so none shortens a pause.
local ends = tonumber(redis.call('HGET', KEYS[1], ARGV[1]) or 0)
if ends == -1 or ARGV[2] == '-1' then
  ends = -1
else
  ends = math.max(ends, now_ms() + ARGV[2])
end
return redis.call('HSET', KEYS[1], ARGV[1], ends)
