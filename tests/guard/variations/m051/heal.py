target = "a.tmp"
