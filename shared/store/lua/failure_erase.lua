-- KEYS: the index of failures. ARGV: a user, between spaces. Deletes each failure that holds anything of theirs.
for _, member in ipairs(redis.call('ZRANGE', KEYS[1], 0, -1)) do
  local key = string.match(member, ' (.+)')
  if string.find(redis.call('HGET', key, 'users') or '', ARGV[1], 1, true) then
    redis.call('DEL', key)
    redis.call('ZREM', KEYS[1], member)
  end
end
