sample = "a.tmp"
