-- Put before a script, this lets it run on a full Redis, which refuses only a script's first write, and never
-- a deletion. No hash has this field, and the error on a key of another type does no harm.
-- (The flag allow-oom does the same, but not before Redis 7.)
redis.pcall('HDEL', KEYS[1], '')
