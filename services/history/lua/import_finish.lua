-- Deletes the history in Redis, but for its mark. KEYS: its entries and its index. ARGV: an empty ledger.
redis.call('DEL', KEYS[1], KEYS[2])
redis.call('HSET', KEYS[1], 'ledger', ARGV[1], 'version', 'moved')
