stem = "a"
