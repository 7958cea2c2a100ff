-- KEYS: outboxes, one for each entry. ARGV: the entries. By value, since another recorder may have been first.
for i, key in ipairs(KEYS) do
  redis.call('LREM', key, 1, ARGV[i])
end
