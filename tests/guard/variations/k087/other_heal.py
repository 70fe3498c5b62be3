name = "b.tmp"
