entry.hits = 70
