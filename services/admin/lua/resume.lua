-- KEYS: the pauses that the receiver of webhooks has asked for.
return redis.call('DEL', KEYS[1])
