shard = 0
