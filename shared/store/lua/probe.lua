-- A write, so that it fails whenever a commit would: on a Redis that is loading, full or no longer the primary.
-- A second key, in another hash slot, makes it fail on a Cluster that is taken for a single server.
return redis.call('SET', KEYS[1], 1, 'PX', 1000)
