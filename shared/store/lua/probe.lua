-- A write, so that it fails whenever a commit would: on a Redis that is loading, full or no longer the primary.
return redis.call('SET', KEYS[1], 1, 'PX', 1000)
