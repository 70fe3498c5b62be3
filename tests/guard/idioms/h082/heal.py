scratch = "a.tmp"
