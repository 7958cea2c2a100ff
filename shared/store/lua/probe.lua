#!lua
-- A write, so that it fails whenever a commit would. It lacks allow-oom, so it also finds a Redis that is full.
-- A second key, in another hash slot, makes it fail on a Cluster that is taken for a single server.
return redis.call('SET', KEYS[1], 1, 'PX', 1000)
