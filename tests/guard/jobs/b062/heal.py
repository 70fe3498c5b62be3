shards = 2
