stats = "hits 0"
