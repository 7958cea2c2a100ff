-- KEYS: the maintenance switch. ARGV: "on", "off", or anything else to leave it. Returns 1 if it is then on.
if ARGV[1] == 'on' then
  redis.call('SET', KEYS[1], 1)
elseif ARGV[1] == 'off' then
  redis.call('DEL', KEYS[1])
end
return redis.call('EXISTS', KEYS[1])
