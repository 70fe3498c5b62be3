ttl = 3600
