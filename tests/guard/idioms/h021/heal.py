word = "gap"
