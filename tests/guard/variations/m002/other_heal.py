shard = "s2"
