-- Fails while Redis is loading, or its cluster is down.
return redis.call('EXISTS', KEYS[1])
