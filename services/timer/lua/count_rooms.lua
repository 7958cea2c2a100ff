#!lua flags=no-writes
-- KEYS: for each tag its index of deadlines, then its index of phases for each game. ARGV: each game's number of phases.
-- Returns how many rooms are overdue, then the number of rooms in each phase of each game.
local now, counts = now_ms(), {0}
for first = 1, #KEYS, #ARGV + 1 do
  counts[1] = counts[1] + redis.call('ZCOUNT', KEYS[first], '-inf', now)
  local at = 2
  for game = 1, #ARGV do
    for phase = 0, tonumber(ARGV[game]) - 1 do
      counts[at] = (counts[at] or 0) + redis.call('ZCOUNT', KEYS[first + game], phase, phase)
      at = at + 1
    end
  end
end
return counts
