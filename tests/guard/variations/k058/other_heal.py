shown = "b.tmp"
