-- KEYS: for each entry, its outbox and its bodies. ARGV: each entry and when its claim ends, then milliseconds.
local due = now_ms() + ARGV[#ARGV]
for i = 1, #KEYS, 2 do
  if tonumber(redis.call('ZSCORE', KEYS[i], ARGV[i]) or 0) == tonumber(ARGV[i + 1]) then
    redis.call('ZADD', KEYS[i], due, ARGV[i])
  end
end
