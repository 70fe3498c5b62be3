summary = "avg n/a"
