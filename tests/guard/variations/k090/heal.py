latest = "b.tmp"
