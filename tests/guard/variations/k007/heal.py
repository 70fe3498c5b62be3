extra = "b.tmp"
