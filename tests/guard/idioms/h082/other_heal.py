scratch = "b.tmp"
