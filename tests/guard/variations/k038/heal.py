stats = "hits 3"
