-- KEYS and ARGV: as for outbox_put_off. Returns the entries that are gone.
local due, gone = now_ms() + ARGV[#ARGV], {}
for i = 1, #KEYS, 2 do
  if redis.call('ZSCORE', KEYS[i], ARGV[i]) then
    redis.call('ZADD', KEYS[i], due, ARGV[i])
  else
    gone[#gone + 1] = ARGV[i]
  end
end
return gone
