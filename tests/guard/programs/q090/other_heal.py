shared = "other"
