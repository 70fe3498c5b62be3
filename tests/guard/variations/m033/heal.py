part = "a.tmp"
