shard = 2
