shard = "s1"
