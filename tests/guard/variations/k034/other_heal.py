sample = "b.tmp"
