-- KEYS: one to delete.
redis.call('DEL', KEYS[1])
