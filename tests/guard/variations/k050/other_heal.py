target = "c.tmp"
