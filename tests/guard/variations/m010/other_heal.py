part = "b.tmp"
