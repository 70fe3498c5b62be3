extra = "c.tmp"
