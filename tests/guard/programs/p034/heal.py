entry.hits = 0
