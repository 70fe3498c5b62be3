name = "a.tmp"
