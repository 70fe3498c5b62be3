shown = "a.tmp"
