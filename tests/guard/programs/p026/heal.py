reason = "disk full"
