target = "b.tmp"
