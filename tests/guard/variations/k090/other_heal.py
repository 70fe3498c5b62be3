latest = "c.tmp"
