shard = 1
