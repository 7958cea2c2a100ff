-- KEYS: for each tag its index of deadlines, then its index of phases for each game. ARGV: each game's number of phases.
-- Returns how many rooms are overdue, then the number of rooms in each phase of each game.
local time = redis.call('TIME')
local counts = {0}
for first = 1, #KEYS, #ARGV + 1 do
  counts[1] = counts[1] + redis.call('ZCOUNT', KEYS[first], '-inf', time[1] * 1000 + math.floor(time[2] / 1000))
  local at = 2
  for game = 1, #ARGV do
    for phase = 0, tonumber(ARGV[game]) - 1 do
      counts[at] = (counts[at] or 0) + redis.call('ZCOUNT', KEYS[first + game], phase, phase)
      at = at + 1
    end
  end
end
return counts
