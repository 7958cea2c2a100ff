#!lua flags=no-writes
-- KEYS: any one, which on a Cluster chooses the node.
return redis.call('TIME')
