stage = "none"
