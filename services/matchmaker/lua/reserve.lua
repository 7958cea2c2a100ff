-- KEYS: a game's reservations. ARGV: their length in milliseconds, then JSON: the open rooms, oldest first,
-- and for each seeker the rooms it cannot use. Returns for each seeker the position of a room that is now
-- reserved for it, or 0.
local now = now_ms()
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now)
local codes, taken, offers = cjson.decode(ARGV[2]), {}, {}
for seeker, excluded in ipairs(cjson.decode(ARGV[3])) do
  offers[seeker] = 0
  for position, code in ipairs(codes) do
    if not taken[position] and not excluded[code] then
      taken[position] = true
      if redis.call('ZADD', KEYS[1], 'NX', now + ARGV[1], code) == 1 then
        offers[seeker] = position
        break
      end
    end
  end
end
redis.call('PEXPIRE', KEYS[1], ARGV[1])
return offers
