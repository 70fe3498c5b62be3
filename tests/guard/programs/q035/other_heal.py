name = "old.cache"
