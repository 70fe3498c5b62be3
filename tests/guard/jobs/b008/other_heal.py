shards = 8
